/* weft replay: a line for each entry and exit, in time order, indented like source code. */
#include "format/allocation.h"
#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/output/replay_colors.h"
#include "user/output/replay_lines.h"
#include "user/timeline/fold.h"

#define USUAL_COLUMN_OFFSET 8
#define COLUMN_WRAP 4096 /* or thousands of threads would print terabytes of spaces */

static const char *const remarks[EVENT_KINDS] = {
	[EVENT_RESUME] = "resumed",
	[EVENT_UNWIND] = "unwound",
	[EVENT_CLOSE] = "returned unseen",
	[EVENT_SUSPEND] = "suspended",
};

static inline void on_push(void *context, struct frame *frame)
{
	struct replay *replay = context;

	print_waiting_entry(replay, NULL);
	replay->callers = 0;
	if (frame->kind == EVENT_INHERIT)
		return;
	replay->entry = (struct replay_line){ frame->start_ns, NO_DURATION,
					      replay->run->stack->task, frame->function };
	replay->entry_depth = depth_of(replay, frame);
	replay->waiting = true;
	if (replay->values)
		replay_values_enter(replay->values, frame->function);
	if (frame->kind == EVENT_RESUME)
		print_waiting_entry(replay, remarks[frame->kind]);
}

static inline void on_pop(void *context, const struct frame *frame, const struct event *event,
			  const struct call *stretch, const struct call *call)
{
	struct replay *replay = context;
	const struct replay_line line = { event->time_ns, call->total_ns, replay->run->stack->task,
					  frame->function };
	const struct function_name *name = NULL;
	char *at;

	(void)stretch;
	if (replay->options->no_merge)
		print_waiting_entry(replay, NULL);
	if (replay->values)
		replay_values_take(replay->values, event + 1, end_of_run(replay));
	if (replay->session->names[frame->function].is_off_cpu) {
		replay->entry.duration_ns = line.duration_ns;
		replay_print_off_cpu(
			replay, replay->waiting ? &replay->entry : &line, depth_of(replay, frame),
			replay->waiting ? "schedule" : "sched-in", remarks[event->kind]);
		replay->waiting = false;
		return;
	}
	if (replay->waiting) {
		replay->waiting = false;
		replay->entry.duration_ns = line.duration_ns;
		at = end_call(replay, begin_call(replay, &replay->entry, replay->entry_depth),
			      true);
	} else {
		at = put_literal(begin_line(replay, &line, depth_of(replay, frame)), "}");
		at = end_call(replay, at, false);
		if (!replay->options->no_comment)
			name = &replay->session->names[frame->function];
	}
	end_line(replay, at, name, remarks[event->kind]);
}

static inline void on_other(void *context, const struct frame *top, const struct event *event)
{
	struct replay *replay = context;

	if (event->kind == EVENT_LOST)
		replay_print_lost(replay, top, event);
	else if (event->kind == EVENT_CALLER)
		replay_print_caller(replay, event);
	else if (event->kind == EVENT_MARK &&
		 !mark_is_bookkeeping(replay->session->catalog->functions, event->value))
		replay_print_mark(replay, top, event);
	else if (event->kind == EVENT_REPEATS)
		replay_print_repeats(replay, top, event);
	else if (replay->waiting && replay->values && event > replay->run->events &&
		 event_pushes(event[-1].kind))
		replay_values_take(replay->values, event, end_of_run(replay));
}

static void on_left_open(void *context, const struct frame *frame, const struct event *event,
			 const struct call *stretch, const struct call *call)
{
	struct replay *replay = context;

	(void)event, (void)stretch, (void)call;
	if (!replay->run->cut)
		array_push(&replay->remaining,
			   (struct open_frame){ replay->run->stack->task, frame->function,
						depth_of(replay, frame) });
}

static void turn_to_task(struct replay *replay, uint32_t task)
{
	const struct view_options *options = replay->options;

	if (!replay->started)
		replay_fields_print_header(&replay->fields, replay->output);
	else if (options->task_newline)
		replay_fields_print_blank(&replay->fields, replay->output);
	replay->started = true;
	replay->shown_task = task;
	if (!options->column_view)
		return;
	array_reserve(&replay->columns, task + 1);
	if (!replay->columns.items[task])
		replay->columns.items[task] = ++replay->column_count;
	replay->column_depth = (size_t)(replay->columns.items[task] - 1) *
			       (options->column_offset ?: USUAL_COLUMN_OFFSET) % COLUMN_WRAP;
}

/* At the start, and whenever a trace that is followed has grown. */
static void fit_to_catalog(struct replay *replay)
{
	const struct trace_catalog *catalog = replay->session->catalog;

	replay->generation = catalog->generation;
	replay_fields_make_labels(&replay->fields);
	if (replay->output->color)
		replay_color_names(replay->session, replay->options->triggers, replay->colored);
	replay->colored = catalog->function_count - 1;
	if (!replay->values)
		replay->values = replay_values_create(replay->session, replay->options);
}

static bool on_tick(void *context, double fraction_done)
{
	return output_tick(((struct replay *)context)->output, fraction_done);
}

/* The call in which the program stands is the one that its user wants to see. */
static bool on_idle(void *context)
{
	print_waiting_entry(context, NULL);
	return output_idle(((struct replay *)context)->output);
}

/* Returns false if @options ask for what samples cannot tell. */
static bool label_samples(const struct session *session, const struct view_options *options,
			  struct output *output)
{
	uint64_t period_ns = trace_sample_period_ns(session->reader);

	if (period_ns && options->slowest) {
		say("--slowest needs the times of single calls, and this trace holds samples");
		return false;
	}
	if (period_ns)
		output_format(
			output,
			"# Samples of %.3f ms each: a frame is a run of samples, not a call\n",
			(double)period_ns / NS_PER_MS);
	return true;
}

bool view_replay(struct session *session, const struct view_options *options, struct output *output)
{
	struct call_run run;
	struct replay replay = { session, options, output, .run = &run };
	const struct timeline_options order = { .merged = true,
						.reads_ahead = true,
						.fold = options->fold,
						.fold_ignores_arguments = options->no_args,
						.tick = session->growing ? NULL : on_tick,
						.idle = on_idle,
						.context = &replay };
	struct call_walk walk;

	if (!label_samples(session, options, output))
		return false;
	if (options->slowest)
		return view_slowest(session, options, output);
	if (options->flat)
		return view_flat(session, options, output);
	if (!replay_fields_create(&replay.fields, session, options->fields, output->color))
		return false;
	replay.fields.source_lines = options->source_lines;
	call_walk_open(&walk, session, &order);
	while (!output->error && call_walk_next(&walk, &run)) {
		if (replay.generation != session->catalog->generation)
			fit_to_catalog(&replay);
		if (run.closing || run.stack->task != replay.entry.task)
			print_waiting_entry(&replay, NULL);
		if (!replay.started || (!run.closing && run.stack->task != replay.shown_task))
			turn_to_task(&replay, run.stack->task);
		if (run.closing)
			call_walk_visit(&walk, &run,
					(struct call_visitor){ on_push, on_left_open, NULL },
					&replay);
		else
			call_walk_visit(&walk, &run,
					(struct call_visitor){ on_push, on_pop, on_other },
					&replay);
	}
	call_walk_close(&walk, NULL, NULL);
	replay_print_remaining(&replay);
	array_free(&replay.remaining);
	array_free(&replay.columns);
	replay_values_destroy(replay.values);
	replay_fields_destroy(&replay.fields);
	return true;
}
