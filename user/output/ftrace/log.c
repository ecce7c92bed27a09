/* Writes the live log. */
#include "user/output/ftrace/log.h"

#include <limits.h>
#include <sys/param.h>

#define TID_WIDTH 7

/* The timeline's own ticks are too far apart for a slow terminal. */
#define TICK_EVENTS 2048

struct log {
	const struct session *session;
	struct verdicts verdicts;
	struct output *output;
	bool is_closing;
	char thread[PUT_BYTES_LIMIT];
	size_t thread_bytes;
};

/* The program writes to the same pipe, and only a short write cannot be cut in two by that. */
static inline char *begin_line(struct log *log, const struct frame *frame, const char arrow[3])
{
	const struct function_name *name = &log->session->names[frame->function];
	const size_t depth = frame[-1].note, indent = 2 * MIN(depth, INDENT_LEVEL_LIMIT);
	const size_t bytes = indent + name->length + 3 * (size_t)PUT_BYTES_LIMIT;
	struct output *output = log->output;
	char *at;

	if (output->watched && (size_t)(output->at - output->buffer) + bytes > PIPE_BUF)
		output_flush(output, 0);
	at = memcpy(output_room(output, bytes), log->thread, sizeof(log->thread));
	at = put_spaces(at + log->thread_bytes, indent);
	if (depth > INDENT_LEVEL_LIMIT)
		at = put_literal(put_decimal(put_literal(at, "["), depth, 0), "] ");
	return mempcpy(mempcpy(at, arrow, 3), name->text, name->length);
}

/* A frame's note is how many of the frames up to it are shown. */
static inline void on_push(void *context, struct frame *frame)
{
	struct log *log = context;
	bool is_shown = verdicts_show(&log->verdicts, log->session, frame->function);

	frame->note = frame[-1].note + is_shown;
	if (is_shown && frame->kind == EVENT_ENTRY)
		log->output->at = put_literal(begin_line(log, frame, ">> "), "\n");
}

static inline void on_pop(void *context, const struct frame *frame, const struct event *event,
			  const struct call *stretch, const struct call *call)
{
	struct log *log = context;
	char *at;

	(void)stretch;
	if (frame->note == frame[-1].note || log->is_closing || event->kind == EVENT_SUSPEND)
		return;
	at = put_bare_duration(put_literal(begin_line(log, frame, "<< "), " ("), call->total_ns);
	log->output->at = put_literal(at, ")\n");
}

void ftrace_log(struct session *session, const ftrace_rules *rules, struct timeline_options order,
		struct output *output)
{
	struct log log = { session, { .rules = rules }, output, .is_closing = false };
	struct call_walk walk;
	struct call_run run;
	size_t events = 0;

	order.merged = order.without_values = true;
	call_walk_open(&walk, session, &order);
	while (!output->error && call_walk_next(&walk, &run)) {
		uint32_t tid = session->catalog->tasks[run.stack->task].tid;
		char *end = put_decimal(put_literal(log.thread, "["), tid, TID_WIDTH);

		log.thread_bytes = (size_t)(put_literal(end, "] ") - log.thread);
		log.is_closing = run.closing;
		call_walk_visit(&walk, &run, (struct call_visitor){ on_push, on_pop, NULL }, &log);
		events += run.count;
		if (events >= TICK_EVENTS && order.tick && !order.tick(order.context, 0))
			break;
		events %= TICK_EVENTS;
	}
	analysis_end(&walk, NULL, NULL);
	array_free(&log.verdicts.known);
}
