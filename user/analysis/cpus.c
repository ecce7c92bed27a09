/* Finds each task's moves between CPUs, whatever the filter hides, and lays the calls over them. */
#include "user/analysis/cpus.h"

#include <string.h>

#include "format/cursor.h"
#include "user/base/message.h"
#include "user/base/sorted.h"

#define WATCH_NAME "watch:cpu"
#define READ_EVENTS 4096

struct move {
	uint64_t time_ns;
	uint32_t cpu;
};

typedef ARRAY(struct move) move_list;

struct overlay {
	const struct session *session;
	struct cpus *cpus;
	const move_list *moves;
	uint32_t task;
};

static bool is_watch(const struct session *session, uint32_t function)
{
	return session->catalog->functions[function].flags & FUNCTION_EVENT &&
	       !strcmp(session->catalog->functions[function].name, WATCH_NAME);
}

bool cpus_are_recorded(const struct session *session)
{
	for (uint32_t i = 0; i < session->catalog->function_count; i++)
		if (is_watch(session, i))
			return true;
	return false;
}

/* The CPU is the first word of the mark's values. */
static void read_moves(const struct session *session, uint32_t task, move_list *moves)
{
	const struct trace_extent *extent = &session->catalog->extents[task];
	struct event events[READ_EVENTS];
	struct trace_cursor *cursor;
	bool awaited = false;

	if (!extent->chunk_count)
		return;
	cursor = trace_cursor_open(session->reader, extent->first_chunk, NULL);
	if (!cursor)
		die_of_no_memory();
	for (size_t count; (count = trace_cursor_read(cursor, events, READ_EVENTS));) {
		for (const struct event *event = events; event < events + count; event++) {
			if (awaited && event->kind == EVENT_WORD && event->value < CPU_SETSIZE)
				array_push(moves, (struct move){ event->time_ns, event->value });
			if (event->kind != EVENT_VALUES)
				awaited = event->kind == EVENT_MARK &&
					  is_watch(session, event->value);
		}
	}
	trace_cursor_close(cursor);
}

static void on_push(void *context, struct frame *frame)
{
	(void)context, (void)frame;
}

static void on_pop(void *context, const struct frame *frame, const struct event *event,
		   const struct call *stretch, const struct call *call)
{
	const struct overlay *overlay = context;
	const move_list *moves = &overlay->moves[overlay->task];
	cpu_set_t *set = &overlay->cpus->functions[overlay->session->names[frame->function].first];
	size_t at = array_count_below(moves, time_ns, frame->start_ns + 1);

	(void)stretch, (void)call;
	for (at -= at != 0; at < moves->count && moves->items[at].time_ns <= event->time_ns; at++) {
		CPU_SET(moves->items[at].cpu, set);
		CPU_SET(moves->items[at].cpu, &overlay->cpus->tasks[overlay->task]);
	}
}

void cpus_build(struct cpus *cpus, struct session *session, const struct analysis_options *options)
{
	const struct trace_catalog *catalog = session->catalog;
	move_list *moves = must_calloc(catalog->task_count, sizeof(*moves));
	struct overlay overlay = { session, cpus, moves, 0 };
	struct call_walk walk;
	struct call_run run;

	cpus->functions = must_calloc(catalog->function_count, sizeof(cpu_set_t));
	cpus->tasks = must_calloc(catalog->task_count, sizeof(cpu_set_t));
	for (uint32_t task = 0; task < catalog->task_count; task++)
		read_moves(session, task, &moves[task]);
	analysis_begin(&walk, session, options, false);
	while (call_walk_next(&walk, &run)) {
		overlay.task = run.stack->task;
		call_walk_visit(&walk, &run, (struct call_visitor){ on_push, on_pop, NULL },
				&overlay);
	}
	call_walk_close(&walk, NULL, NULL);
	for (uint32_t task = 0; task < catalog->task_count; task++)
		array_free(&moves[task]);
	free(moves);
}

void cpus_free(struct cpus *cpus)
{
	free(cpus->functions);
	free(cpus->tasks);
}
