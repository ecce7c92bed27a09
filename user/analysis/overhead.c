/* Counts the hooks that ran during each call. */
#include "user/analysis/overhead.h"

#include <string.h>
#include <sys/param.h>

#include "format/annotation.h"
#include "format/cursor.h"
#include "user/analysis/tree.h"
#include "user/base/message.h"

#define BATCH_EVENTS 256
#define NOT_HOOKED (FUNCTION_KERNEL | FUNCTION_EVENT)

enum unmeasured {
	UNMEASURED_VALUES,
	UNMEASURED_KERNEL,
	UNMEASURED_PYTHON,
	UNMEASURED_MEMORY,
	UNMEASURED_SOURCE,
	UNMEASURED_FILTERED,
	UNMEASURED_NOTHING
};

/* Runs along a task's unfiltered events, beside the filtered ones, and counts the hooks. */
struct meter {
	struct trace_cursor *cursor;
	ARRAY(bool) hooked; /* for each open frame */
	uint64_t hooks;
	size_t next, count;
	struct event events[BATCH_EVENTS];
};

struct open_call {
	uint64_t hooks_before;
	uint64_t children_hooks;
	size_t depth; /* among the unfiltered frames */
};

struct counting {
	const struct session *session;
	struct tree *tree; /* or NULL, to count by name */
	struct hook_counts *counts;
	uint32_t *open; /* for each of those */
	struct meter meter;
	ARRAY(struct open_call) calls;
};

/*
 * Moves on to the first event that is like @wanted and leaves fewer than @depth frames open, or
 * else past its time. Hidden calls may end in the same step of the clock as their caller.
 */
static uint64_t meter_reach(struct meter *meter, const struct trace_function *functions,
			    struct event wanted, size_t depth)
{
	for (;;) {
		const struct event *event;

		if (meter->next == meter->count) {
			meter->next = 0;
			meter->count =
				trace_cursor_read(meter->cursor, meter->events, BATCH_EVENTS);
		}
		event = &meter->events[meter->next];
		if (!meter->count || event->time_ns > wanted.time_ns)
			return meter->hooks;
		meter->next++;
		if (event_pushes(event->kind)) {
			array_push(&meter->hooked, !(functions[event->value].flags & NOT_HOOKED));
			meter->hooks += event->kind == EVENT_ENTRY &&
					meter->hooked.items[meter->hooked.count - 1];
		} else if (event_pops(event->kind)) {
			meter->hooks += meter->hooked.items[--meter->hooked.count] &&
					event->kind == EVENT_EXIT;
		}
		if (event->time_ns == wanted.time_ns && event->kind == wanted.kind &&
		    event->value == wanted.value && meter->hooked.count < depth)
			return meter->hooks;
	}
}

static void on_push(void *context, struct frame *frame)
{
	struct counting *counting = context;
	const struct session *session = counting->session;
	const uint64_t hooks = meter_reach(
		&counting->meter, session->catalog->functions,
		(struct event){ frame->start_ns, frame->kind, frame->function }, SIZE_MAX);

	frame->note = session->names[frame->function].first;
	if (counting->tree)
		frame->note = tree_find(counting->tree, frame[-1].note, frame->note);
	counting->open[frame->note]++;
	array_push(&counting->calls, (struct open_call){ hooks, 0, counting->meter.hooked.count });
}

static void on_pop(void *context, const struct frame *frame, const struct event *event,
		   const struct call *stretch, const struct call *call)
{
	struct counting *counting = context;
	const struct open_call *open = &counting->calls.items[--counting->calls.count];
	struct hook_counts *counts = &counting->counts[frame->note];
	uint64_t hooks = meter_reach(&counting->meter, counting->session->catalog->functions,
				     *event, open->depth) -
			 open->hooks_before;

	(void)stretch, (void)call;
	counts->self += hooks - open->children_hooks;
	if (!--counting->open[frame->note])
		counts->total += hooks;
	if (counting->calls.count)
		counting->calls.items[counting->calls.count - 1].children_hooks += hooks;
}

static void meter_close(struct meter *meter)
{
	if (meter->cursor)
		trace_cursor_close(meter->cursor);
	array_free(&meter->hooked);
	*meter = (struct meter){ 0 };
}

struct hook_counts *overhead_count_by_path(struct tree *tree, struct session *session,
					   const struct analysis_options *options)
{
	const uint32_t count = tree ? tree->count : session->catalog->function_count;
	const struct analysis_options task_by_task = { .tick = options->tick,
						       .context = options->context };
	struct counting counting = { session, tree, must_calloc(count, sizeof(struct hook_counts)),
				     must_calloc(count, sizeof(uint32_t)), .calls = { 0 } };
	const struct call_stack *current = NULL;
	struct call_walk walk;
	struct call_run run;

	array_reserve(&counting.calls, 1);
	analysis_begin(&walk, session, &task_by_task, false);
	while (call_walk_next(&walk, &run)) {
		if (!current || run.stack != current) {
			current = run.stack;
			meter_close(&counting.meter);
			counting.meter.cursor = trace_cursor_open(
				session->reader,
				trace_reader_find_chunk(session->reader, current->task,
							run.events->time_ns),
				NULL);
			if (!counting.meter.cursor)
				die_of_no_memory();
		}
		if (tree && options->by_task)
			run.stack->frames->note = tree_find(tree, TREE_ROOT, run.stack->task);
		call_walk_visit(&walk, &run, (struct call_visitor){ on_push, on_pop, NULL },
				&counting);
	}
	meter_close(&counting.meter);
	call_walk_close(&walk, NULL, NULL);
	array_free(&counting.calls);
	free(counting.open);
	return counting.counts;
}

struct hook_counts *overhead_count_hooks(struct session *session,
					 const struct analysis_options *options)
{
	return overhead_count_by_path(NULL, session, options);
}

static double call_cost_ns(const struct session *session)
{
	return strtod(session_info(session, INFO_CALL_COST) ?: "", NULL);
}

bool overhead_is_known(const struct session *session)
{
	return call_cost_ns(session) > 0;
}

uint64_t overhead_ns(const struct session *session, uint64_t hooks, uint64_t time_ns)
{
	double cost_ns = (double)hooks * call_cost_ns(session) / 2 + 0.5;

	return cost_ns < (double)time_ns ? (uint64_t)cost_ns : time_ns;
}

/* What the hooks that were measured do not record, if the function with this number is such. */
static enum unmeasured unmeasured_in(const struct session *session, uint32_t number)
{
	const struct trace_function *function = &session->catalog->functions[number];

	if (function->flags & FUNCTION_KERNEL)
		return UNMEASURED_KERNEL;
	if (function->flags & FUNCTION_PYTHON)
		return UNMEASURED_PYTHON;
	if (function->flags & FUNCTION_MEMORY)
		return UNMEASURED_MEMORY;
	if (function->flags & FUNCTION_COUNTER || !strcmp(function->name, ANNOTATION_MARK_NAME) ||
	    !strcmp(session_module_path(session, number), ANNOTATION_MODULE))
		return UNMEASURED_SOURCE;
	return UNMEASURED_NOTHING;
}

void overhead_report_limits(const struct session *session)
{
	static const char *const left_out[UNMEASURED_NOTHING] = {
		[UNMEASURED_VALUES] = "what recording values cost",
		[UNMEASURED_KERNEL] = "what recording the kernel cost",
		[UNMEASURED_PYTHON] = "the interpreter's far larger part in tracing Python",
		[UNMEASURED_MEMORY] = "what --memory cost at each allocation and free",
		[UNMEASURED_SOURCE] =
			"the marks and counters of weft.h, and the names of its scopes",
		[UNMEASURED_FILTERED] = "the calls that were filtered away when recording",
	};
	bool has[UNMEASURED_NOTHING + 1] = { [UNMEASURED_FILTERED] =
						     session_info(session, INFO_FILTERED) };

	for (uint32_t i = 0; i < session->catalog->shape_count; i++)
		has[UNMEASURED_VALUES] |= session->catalog->shapes[i].role != SHAPE_DETAILS;
	for (uint32_t i = 0; i < session->catalog->function_count; i++)
		has[unmeasured_in(session, i)] = true;
	for (size_t kind = 0; kind < UNMEASURED_NOTHING; kind++)
		if (has[kind])
			say("the overhead is a lower bound: it leaves out %s", left_out[kind]);
}
