/* weft replay --flat: a numbered line for each event, with raw times and no nesting. */
#include <inttypes.h>

#include "format/allocation.h"
#include "user/output/output.h"
#include "user/timeline/calls.h"

struct flat {
	const struct session *session;
	struct output *output;
	const struct call_stack *stack;
	uint64_t line_count;
	char tid[PUT_BYTES_LIMIT]; /* of that stack's task */
	size_t tid_length;
};

#define SIGN_BYTES 3

/* Leaves room for @more bytes and a few numbers. */
static inline char *begin_line(struct flat *flat, const char sign[SIGN_BYTES], size_t more)
{
	char *at = put_literal(output_room(flat->output, 4 * PUT_BYTES_LIMIT + more), "[");

	at = mempcpy(put_literal(put_decimal(at, flat->line_count++, 0), "] "), sign, SIGN_BYTES);
	return (char *)memcpy(at, flat->tid, sizeof(" 4294967295")) + flat->tid_length;
}

static void print_event(struct flat *flat, const char *name, uint64_t time_ns)
{
	flat->output->at = begin_line(flat, "!!!", 0);
	output_format(flat->output, ": %s time (%" PRIu64 ")\n", name, time_ns);
}

static inline char *begin_call(struct flat *flat, const char sign[SIGN_BYTES],
			       const struct frame *frame, uint64_t time_ns)
{
	const struct function_name *name = &flat->session->names[frame->function];
	char *at = put_literal(begin_line(flat, sign, name->length), "/");

	at = put_literal(put_decimal(at, (size_t)(frame - flat->stack->frames) - 1, 0), ": ip (");
	return put_decimal(put_literal(mempcpy(at, name->text, name->length), "), time ("), time_ns,
			   0);
}

static bool has_flag(const struct flat *flat, const struct frame *frame, uint32_t flag)
{
	return flat->session->catalog->functions[frame->function].flags & flag;
}

static void on_push(void *context, struct frame *frame)
{
	struct flat *flat = context;

	if (has_flag(flat, frame, FUNCTION_OFF_CPU)) {
		bool preempted = has_flag(flat, frame, FUNCTION_PREEMPTED);

		print_event(flat, preempted ? "linux:sched-out (pre-empted)" : "linux:sched-out",
			    frame->start_ns);
	} else if (frame->kind != EVENT_INHERIT) {
		flat->output->at =
			put_literal(begin_call(flat, "==>", frame, frame->start_ns), ")\n");
	}
}

static void on_pop(void *context, const struct frame *frame, const struct event *event,
		   const struct call *stretch, const struct call *call)
{
	struct flat *flat = context;
	char *at;

	(void)stretch;
	if (has_flag(flat, frame, FUNCTION_OFF_CPU)) {
		print_event(flat, "linux:sched-in", event->time_ns);
		return;
	}
	at = put_literal(begin_call(flat, "<==", frame, event->time_ns), ":");
	flat->output->at = put_literal(put_decimal(at, call->total_ns, 0), ")\n");
}

static void on_other(void *context, const struct frame *top, const struct event *event)
{
	struct flat *flat = context;

	(void)top;
	if (event->kind == EVENT_MARK &&
	    !mark_is_bookkeeping(flat->session->catalog->functions, event->value)) {
		print_event(flat, flat->session->names[event->value].text, event->time_ns);
	} else if (event->kind == EVENT_LOST) {
		flat->output->at = begin_line(flat, "XXX", 0);
		output_format(flat->output, ": lost %u records\n", event->value);
	}
}

static void on_left_open(void *context, const struct frame *frame, const struct event *event,
			 const struct call *stretch, const struct call *call)
{
	(void)context, (void)frame, (void)event, (void)stretch, (void)call;
}

bool view_flat(struct session *session, const struct view_options *options, struct output *output)
{
	const struct timeline_options order = { .merged = true,
						.reads_ahead = true,
						.tick = session->growing ? NULL : output_tick,
						.idle = output_idle,
						.context = output };
	struct flat flat = { .session = session, .output = output };
	struct call_walk walk;
	struct call_run run;

	(void)options;
	call_walk_open(&walk, session, &order);
	while (!output->error && call_walk_next(&walk, &run)) {
		const uint32_t tid = session->catalog->tasks[run.stack->task].tid;

		flat.stack = run.stack;
		flat.tid_length =
			(size_t)(put_decimal(put_literal(flat.tid, " "), tid, 0) - flat.tid);
		call_walk_visit(&walk, &run,
				(struct call_visitor){ on_push, run.closing ? on_left_open : on_pop,
						       on_other },
				&flat);
	}
	session->unseen_returns += walk.unseen_returns;
	call_walk_close(&walk, NULL, NULL);
	return true;
}
