/*
 * The filter machine at work on one task. A push is judged by its function and by what its caller
 * hands down. If it is to be shown it may still be held back, until it or a callee has earned it:
 * by lasting long enough, or by being what -C asks for.
 */
#include <sys/param.h>

#include "format/allocation.h"
#include "user/filter/task_state.h"

/* Allocations wait with the calls that they are in. Beyond this, those are shown after all. */
#define HELD_MARK_EVENT_LIMIT (2 << 20)

#define STRETCH_DEPTH 256 /* less, so that its pushes never fill the output */

static void note_callers(struct output *output, uint64_t time_ns)
{
	struct filter_task *task = output->task;

	for (size_t depth = 1; depth + 1 < task->scopes.count; depth++)
		emit_or_hold(
			output,
			(struct event){ time_ns, EVENT_CALLER, task->scopes.items[depth].function },
			task->holds);
}

static void begin_judged(struct output *output, const struct scope *scope,
			 const struct event *event)
{
	struct filter_task *task = output->task;

	task->judged_count++;
	emit_or_hold(output, (struct event){ scope->slow_ns, SLOW_LIMIT, 0 }, task->holds);
	emit_or_hold(output,
		     (struct event){ event->time_ns,
				     event->kind == EVENT_RESUME ? SLOW_RESUME : SLOW_ENTRY,
				     (uint32_t)(task->scopes.count - task->stack_base) },
		     task->holds);
}

static inline void push(struct output *output, const struct event *event)
{
	struct filter_task *task = output->task;
	bool seeks = task->filter->flags & TRIGGER_CALLER;
	struct scope *scope;
	uint32_t flags;

	array_reserve(&task->scopes, task->scopes.count + 1);
	scope = &task->scopes.items[task->scopes.count++];
	*scope = scope[-1];
	scope->is_judged = false;
	flags = enter(task, scope, event);
	task->owner_kept = scope->shown;
	if (task->holds) {
		scope->is_sought = !seeks || flags & (TRIGGER_CALLER | TRIGGER_TRACE);
		scope->held_at = task->released + task->held.count;
		scope->earns_at_ns = event->time_ns;
		/* Of a call that is resumed, only a part of the time is known here. */
		scope->by_stretch = task->stack_id & STACK_OF_GENERATOR;
		if (!(flags & TRIGGER_TRACE) && (event->kind != EVENT_RESUME || scope->by_stretch))
			scope->earns_at_ns += scope->min_duration_ns;
	}
	if (scope->is_judged)
		begin_judged(output, scope, event);
	if (!scope->shown)
		return;
	if (flags & TRIGGER_BACKTRACE && event->kind == EVENT_ENTRY)
		note_callers(output, event->time_ns);
	emit_or_hold(output, (struct event){ event->time_ns, event->kind, scope->function },
		     task->holds);
}

static inline void pop(struct output *output, const struct event *event)
{
	struct filter_task *task = output->task;
	const struct scope *scope = &task->scopes.items[--task->scopes.count];

	task->judged_count -= scope->is_judged;
	task->owner_kept = scope->shown;
	if (task->holds && task->held.count) {
		bool earned =
			scope->is_sought && (event->time_ns >= scope->earns_at_ns ||
					     (event->kind == EVENT_SUSPEND && !scope->by_stretch));

		if (earned || scope->held_at < task->released) {
			task_release(output, task->held.count);
		} else {
			task_drop_held(output, scope->held_at - task->released);
			task->owner_kept = false;
			return;
		}
	}
	if (task->owner_kept)
		emit(output, *event);
	if (scope->is_judged)
		emit(output,
		     (struct event){ event->time_ns,
				     event->kind == EVENT_SUSPEND ? SLOW_SUSPEND : SLOW_RETURN,
				     0 });
}

/* A call that is hidden for its depth, its time or its name leaves its blocks to its caller. */
static void take_memory_mark(struct output *output, struct event mark)
{
	struct filter_task *task = output->task;
	const struct filter *filter = task->filter;
	const struct scope *scope = &task->scopes.items[task->scopes.count - 1];
	bool by_stack = filter->options->memory_marks == MARKS_FOR_SUMS && task->scopes.count == 1;
	bool counts = (by_stack || (scope->selected && !scope->excluded)) &&
		      (!(filter->flags & TRIGGER_SWITCHES) || is_on(task, mark.time_ns));

	if (task->held.count > HELD_MARK_EVENT_LIMIT)
		task_release(output, task->held.count);
	if (!counts && mark.value == MEMORY_FREE)
		mark.value = MEMORY_HIDDEN_FREE;
	task->owner_kept = counts || mark.value != MEMORY_ALLOC;
	if (task->owner_kept)
		emit_or_hold(output, mark, task->held.count);
}

/*
 * Returns true if it is a change to or from a generator's stack. Those come in pairs within the
 * caller, so they can go if that goes, and of several in a row only the last matters.
 */
static bool take_generator_stack(struct output *output, const struct event *event)
{
	struct filter_task *task = output->task;
	bool nests = (event->value | task->stack_id) & STACK_OF_GENERATOR;

	task->stack_id = event->value;
	task->stack_base = event->value ? task->scopes.count : 0;
	if (nests && task->held.count && task->held.items[task->held.count - 1].kind == EVENT_STACK)
		task->held.items[task->held.count - 1] = *event;
	else if (nests)
		emit_or_hold(output, *event, task->held.count);
	return nests;
}

static void take_other(struct output *output, const struct event *event)
{
	struct filter_task *task = output->task;

	if (event->kind == EVENT_MARK && event->value < MEMORY_MARKS &&
	    task->filter->options->memory_marks) {
		take_memory_mark(output, *event);
		return;
	}
	if (event->kind == EVENT_MARK) {
		struct scope scope = task->scopes.items[task->scopes.count - 1];
		const struct filter_function *mark = PAGED(task->filter->functions, event->value);

		if (mark->flags & FUNCTION_READING)
			scope.shown &= !mark->hidden;
		else
			enter(task, &scope, event);
		task->owner_kept = scope.shown;
	} else if (event->kind == EVENT_CALLER) {
		task->owner_kept = false;
	} else if (!event_is_attached(event->kind)) {
		/* A change of stack, or a loss, is shown where it happened. */
		task->owner_kept = true;
		if (event->kind == EVENT_STACK && take_generator_stack(output, event))
			return;
		task_release(output, task->held.count);
	}
	if (task->owner_kept)
		emit_or_hold(output, *event, task->held.count);
}

static inline void take(struct output *output, const struct event *event)
{
	if (event_pushes(event->kind))
		push(output, event);
	else if (event_pops(event->kind))
		pop(output, event);
	else
		take_other(output, event);
}

void task_take_untested(struct output *output)
{
	struct filter_task *task = output->task;

	if (!task->untested.count)
		return;
	task->untested.items->value |=
		conditions_met(task->filter, task->untested.items, task->untested.count)
		<< CONDITION_SHIFT;
	array_for_each(event, &task->untested)
		take(output, event);
	task->untested.count = 0;
}

/* Conditions need the values after a push, and a finish trigger ends all. */
static void take_with_care(struct output *output, const struct event *event)
{
	struct filter_task *task = output->task;
	const struct switches *switches = &task->filter->switches;
	const struct function_rules *rules = NULL;

	if (task->untested.count && event_is_attached(event->kind)) {
		array_push(&task->untested, *event);
		return;
	}
	task_take_untested(output);
	if (switches->mode == SWITCHES_LIVE && switches->finish_ns != UINT64_MAX &&
	    !event_is_attached(event->kind)) {
		task->owner_kept = false;
		return;
	}
	if (event_pushes(event->kind))
		rules = PAGED(task->filter->functions, event->value)->rules;
	if (rules && rules->has_conditions)
		array_push(&task->untested, *event);
	else
		take(output, event);
}

/* Plain entries and exits, with their values, that have one fate. It takes no scopes to find them.
 */
struct stretch {
	const struct event *end;
	size_t depth;
	const struct event *open[STRETCH_DEPTH]; /* the entries that it leaves open */
};

/* It ends before an exit of a call that began earlier, or that has lasted @too_long_ns. */
static inline __attribute__((always_inline)) void
find_stretch(struct stretch *stretch, const struct filter *filter, const struct event *event,
	     const struct event *end, enum function_class classes, size_t max_depth,
	     uint64_t too_long_ns)
{
	const struct event **open = stretch->open, **const full = open + max_depth;

	for (; event < end; event++) {
		if (event->kind == EVENT_ENTRY) {
			if (open == full || filter->classes[event->value] > classes)
				break;
			*open++ = event;
		} else if (event->kind == EVENT_EXIT && open > stretch->open &&
			   (too_long_ns == UINT64_MAX ||
			    event->time_ns - open[-1]->time_ns < too_long_ns)) {
			open--;
		} else if (!event_is_attached(event->kind)) {
			break;
		}
	}
	stretch->end = event;
	stretch->depth = open - stretch->open;
}

/* The short cut for calls that no rule names. Returns the first event that it leaves. */
static const struct event *take_stretch(struct output *output, const struct event *event,
					const struct event *end)
{
	struct filter_task *task = output->task;
	const struct filter *filter = task->filter;
	const struct scope *scope = &task->scopes.items[task->scopes.count - 1];
	bool hopeless = is_hopeless(filter, scope);
	bool passes = !hopeless && !task->holds;
	struct stretch stretch;

	if (hopeless)
		find_stretch(&stretch, filter, event, end, CLASS_NO_RULES, STRETCH_DEPTH,
			     UINT64_MAX);
	else if (!passes)
		find_stretch(&stretch, filter, event, end, CLASS_NO_RULES, STRETCH_DEPTH,
			     scope->min_duration_ns);
	else if (filter->flags & (TRIGGER_SWITCHES | TRIGGER_SIZE))
		return event;
	else
		find_stretch(&stretch, filter, event, end, CLASS_SHOWN,
			     MIN(scope->levels, STRETCH_DEPTH), UINT64_MAX);
	if (stretch.end == event)
		return event;
	if (passes)
		flush(output);
	for (size_t at = 0; at < stretch.depth; at++) {
		const struct event *next = stretch.open[at];

		push(output, next++);
		while (!passes && next < stretch.end && event_is_attached(next->kind))
			take_other(output, next++);
	}
	if (passes) {
		output->count = 0; /* those pushes are among the stretch's own events */
		task->calls_sink(task->context, event, stretch.end - event);
	}
	for (event = stretch.end - 1; event_is_attached(event->kind);)
		event--;
	if (event->kind == EVENT_EXIT)
		task->owner_kept = passes;
	return stretch.end;
}

static const struct event *skip_quick_calls(struct filter_task *task, const struct event *event,
					    const struct event *end)
{
	const struct event *next =
		task->judged_count ? event : slow_skip_quick_calls(task->filter, event, end);

	task->owner_kept &= next == event;
	return next;
}

void filter_task_run(struct filter_task *task, const struct event *events, size_t count)
{
	const struct event *const end = events + count;
	bool careful = task->filter->has_conditions || task->filter->flags & TRIGGER_FINISH;
	struct output output;

	open_output(&output, task);
	for (const struct event *event = events; event < end; event++) {
		if (careful) {
			take_with_care(&output, event);
			continue;
		}
		if (task->slow && (event = skip_quick_calls(task, event, end)) == end)
			break;
		if (event->kind == EVENT_ENTRY &&
		    (event = take_stretch(&output, event, end)) == end)
			break;
		take(&output, event);
	}
	flush(&output);
	if (task->slow && count) {
		slow_task_advance(task->slow, end[-1].time_ns, false);
		pass_on_unpaced(task);
	}
}
