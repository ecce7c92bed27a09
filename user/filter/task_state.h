/* Inside the filter: one task's scopes, and the output that its events go to. */
#pragma once

#include "user/filter/filter_state.h"
#include "user/filter/slow.h"

#define OUTPUT_EVENTS 512

/* What a frame hands down to its callees. */
struct scope {
	uint32_t levels; /* how many more may be shown */
	uint32_t min_size;
	uint64_t min_duration_ns;
	bool selected; /* by -F, or because there is none */
	bool excluded;
	bool kernel_selected;
	bool has_caller; /* one that events and the kernel's functions can be shown under */

	/* Of the frame itself. */
	bool shown;
	bool is_judged; /* by --slow, */
	uint64_t slow_ns; /* against this */
	bool by_stretch; /* -t judges each time that it runs: generators yield too often for more */
	bool is_sought; /* by -C, or because there is none */
	uint32_t function;
	uint64_t earns_at_ns; /* by being open so long */
	uint64_t held_at; /* how many events had ever been held before its own */
};

struct filter_task {
	struct filter *filter;
	event_sink_fn *sink;
	event_sink_fn *calls_sink; /* for nothing but entries and exits, and their values */
	void *context;
	struct slow_task *slow; /* the stage that those lead to; or NULL */
	uint32_t stack_id;
	size_t judged_count; /* of the open frames */
	size_t stack_base; /* how many scopes lie below those of the stack that it runs on */
	bool is_paced;
	bool holds;
	bool owner_kept; /* values share the fate of the last other event */
	struct switch_view view;
	ARRAY(struct scope) scopes; /* the outermost, then one for each open frame */
	ARRAY(struct event) held;
	uint64_t released;
	ARRAY(struct event) untested; /* a push with conditions, and its values so far */
};

struct output {
	struct filter_task *task;
	size_t count;
	struct event events[OUTPUT_EVENTS];
};

/* Passes on the first @count of the held events. */
void task_release(struct output *output, size_t count);

/* Drops the held events from the one at @first on, but for those of --memory. */
void task_drop_held(struct output *output, size_t first);

/* Judges the push that has waited for its values. */
void task_take_untested(struct output *output);

/* Returns the flags that take effect. */
uint32_t task_apply_trigger(struct filter_task *task, struct scope *scope,
			    const struct function_rules *rules, const struct event *event);

static inline void open_output(struct output *output, struct filter_task *task)
{
	output->task = task;
	output->count = 0;
}

static inline void flush(struct output *output)
{
	if (output->count)
		output->task->sink(output->task->context, output->events, output->count);
	output->count = 0;
}

static inline void emit(struct output *output, struct event event)
{
	output->events[output->count++] = event;
	if (output->count == OUTPUT_EVENTS)
		flush(output);
}

static inline void emit_or_hold(struct output *output, struct event event, bool hold)
{
	if (hold)
		array_push(&output->task->held, event);
	else
		emit(output, event);
}

static inline void pass_on_unpaced(struct filter_task *task)
{
	while (!task->is_paced && filter_task_pass_on(task))
		continue;
}

static inline bool is_on(struct filter_task *task, uint64_t time_ns)
{
	return switches_are_on(&task->filter->switches, &task->view, time_ns);
}

/* Whether a call under @scope is left out for sure, unless a rule names it or one of its callees.
 */
static inline bool is_hopeless(const struct filter *filter, const struct scope *scope)
{
	return !scope->levels || !scope->selected || scope->excluded ||
	       filter->flags & TRIGGER_CALLER;
}

/* For a function that is not the program's, with the trace's @flags. */
static inline bool is_out_of_place(const struct filter *filter, const struct scope *scope,
				   uint32_t flags)
{
	if (!scope->has_caller && kernel_filter_needs_caller(&filter->options->kernel, flags))
		return true;
	return flags & FUNCTION_KERNEL && filter->flags & TRIGGER_KERNEL_SELECT &&
	       !scope->kernel_selected;
}

/* Turns the caller's @scope into that of @event, a push or a mark. Returns the trigger's flags. */
static inline uint32_t enter(struct filter_task *task, struct scope *scope,
			     const struct event *event)
{
	const struct filter *filter = task->filter;
	uint32_t number = event->value % TRACE_NUMBER_LIMIT;
	const struct filter_function *function = PAGED(filter->functions, number);
	uint32_t flags =
		function->rules ? task_apply_trigger(task, scope, function->rules, event) : 0;

	if (function->flags & (FUNCTION_KERNEL | FUNCTION_EVENT) &&
	    is_out_of_place(filter, scope, function->flags))
		flags |= TRIGGER_HIDE;
	else
		scope->has_caller = true;
	scope->function = number;
	scope->shown = scope->levels && scope->selected && !scope->excluded && !function->hidden &&
		       !(flags & TRIGGER_HIDE) && function->size >= scope->min_size &&
		       (!(filter->flags & TRIGGER_SWITCHES) || is_on(task, event->time_ns));
	scope->levels -= scope->shown;
	return flags;
}
