/*
 * The filter machine. Each event passes two stages: the first chooses by function and depth, when
 * a frame is pushed; the second holds a push back until its call has lasted long enough.
 */
#include "user/filter/filter.h"

#include <string.h>

#include "format/value.h"

#define OUTPUT_EVENTS 512

enum action {
	ACTION_SELECT = 1 << 0, /* -F: show it, and count the depth afresh */
	ACTION_EXCLUDE = 1 << 1, /* -N: show nothing until it ends */
	ACTION_HIDE = 1 << 2, /* leave it out, but not its callees */
};

/* What a frame hands down to its callees. */
struct scope {
	uint32_t levels; /* how many more may be shown */
	bool excluded;
	bool shown; /* the frame itself */
};

struct filter {
	const struct filter_options *options;
	struct scope outermost;
	uint32_t levels;
	uint32_t function_count;
	/* Never moves, since tasks read it while it grows. Its unused pages cost nothing. */
	uint8_t *actions;
};

struct filter_task {
	const struct filter *filter;
	event_sink_fn *sink;
	void *context;
	ARRAY(struct scope) scopes; /* the outermost, then one for each open frame */
	ARRAY(struct event) held; /* young pushes, and the values and marks that came since */
	bool owner_kept; /* values share the fate of the last other event */
};

struct output {
	struct filter_task *task;
	size_t count;
	struct event events[OUTPUT_EVENTS];
};

struct filter *filter_create(const struct filter_options *options)
{
	struct filter *filter;

	if (!options || (!options->rules.count && !options->max_depth &&
			 !options->min_duration_ns && !options->no_libcall))
		return NULL;
	filter = must_calloc(1, sizeof(*filter));
	filter->options = options;
	filter->actions = must_calloc(TRACE_NUMBER_LIMIT, 1);
	filter->levels = options->max_depth ? options->max_depth : UINT32_MAX;
	filter->outermost.levels = filter->levels;
	array_for_each(rule, &options->rules)
		if (!rule->hide)
			filter->outermost.levels = 0;
	return filter;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	free(filter->actions);
	free(filter);
}

void filter_add_function(struct filter *filter, const struct trace_function *function,
			 const char *module_path)
{
	uint8_t actions = 0;

	array_for_each(rule, &filter->options->rules)
		if (pattern_matches_module(rule->pattern, module_path) &&
		    pattern_matches(rule->pattern, function->name))
			actions = rule->hide ? ACTION_EXCLUDE : ACTION_SELECT;
	if (filter->options->no_libcall && (function->flags & FUNCTION_LIBRARY_CALL))
		actions |= ACTION_HIDE;
	if (filter->function_count < TRACE_NUMBER_LIMIT)
		filter->actions[filter->function_count++] = actions;
}

struct filter_task *filter_task_create(struct filter *filter, event_sink_fn *sink, void *context)
{
	struct filter_task *task = must_calloc(1, sizeof(*task));

	*task = (struct filter_task){ .filter = filter, .sink = sink, .context = context };
	array_push(&task->scopes, filter->outermost);
	return task;
}

static void flush(struct output *output)
{
	if (output->count)
		output->task->sink(output->task->context, output->events, output->count);
	output->count = 0;
}

static inline void emit(struct output *output, const struct event *event)
{
	output->events[output->count++] = *event;
	if (output->count == OUTPUT_EVENTS)
		flush(output);
}

static inline struct scope enter(const struct filter *filter, struct scope scope, uint32_t function)
{
	uint8_t actions = filter->actions[function];

	if (scope.excluded || (actions & ACTION_EXCLUDE))
		return (struct scope){ .excluded = true };
	if (actions & ACTION_SELECT)
		scope.levels = filter->levels;
	scope.shown = scope.levels && !(actions & ACTION_HIDE);
	scope.levels -= scope.levels != 0;
	return scope;
}

/* The first stage. */
static inline bool is_chosen(struct filter_task *task, const struct event *event)
{
	struct scope scope = task->scopes.items[task->scopes.count - 1];

	if (event_pushes(event->kind)) {
		scope = enter(task->filter, scope, event->value);
		array_push(&task->scopes, scope);
		return scope.shown;
	}
	if (event->kind == EVENT_MARK)
		return enter(task->filter, scope, event->value).shown;
	if (!event_pops(event->kind))
		return true;
	task->scopes.count--;
	return scope.shown;
}

/* Passes on the outermost @count of the held pushes. */
static void release(struct filter_task *task, size_t count)
{
	if (!count)
		return;
	task->sink(task->context, task->held.items, count);
	task->held.count -= count;
	memmove(task->held.items, task->held.items + count,
		task->held.count * sizeof(*task->held.items));
}

/* Forgets the innermost held call, with all that it holds, if it was too short. */
static inline bool drop_if_short(struct filter_task *task, uint64_t end_ns)
{
	size_t count = task->held.count;

	while (count && !event_pushes(task->held.items[count - 1].kind))
		count--;
	if (!count ||
	    end_ns - task->held.items[count - 1].time_ns >= task->filter->options->min_duration_ns)
		return false;
	task->held.count = count - 1;
	task->owner_kept = false;
	return true;
}

/*
 * The second stage. A call that is suspended or resumed always passes, since only a part of its
 * time is known here. So do the callers of whatever passes.
 */
static inline bool is_long_enough(struct output *output, const struct event *event)
{
	struct filter_task *task = output->task;

	if (event->kind == EVENT_ENTRY || event->kind == EVENT_INHERIT ||
	    (task->held.count && event->kind >= EVENT_MARK)) {
		array_push(&task->held, *event);
		return false;
	}
	if (!task->held.count)
		return true;
	if (event_pops(event->kind) && event->kind != EVENT_SUSPEND &&
	    drop_if_short(task, event->time_ns))
		return false;
	flush(output);
	release(task, task->held.count);
	return true;
}

void filter_task_run(struct filter_task *task, const struct event *events, size_t count)
{
	const bool timed = task->filter->options->min_duration_ns != 0;
	struct output output;

	output.task = task;
	output.count = 0;
	for (const struct event *event = events; event < events + count; event++) {
		if (!event_is_attached(event->kind))
			task->owner_kept = is_chosen(task, event);
		if (task->owner_kept && (!timed || is_long_enough(&output, event)))
			emit(&output, event);
	}
	flush(&output);
}

void filter_task_advance(struct filter_task *task, uint64_t now_ns)
{
	size_t count = 0;

	while (count < task->held.count && now_ns >= task->held.items[count].time_ns &&
	       now_ns - task->held.items[count].time_ns >= task->filter->options->min_duration_ns)
		count++;
	release(task, count);
}

void filter_task_finish(struct filter_task *task)
{
	release(task, task->held.count);
	array_free(&task->held);
	array_free(&task->scopes);
	free(task);
}
