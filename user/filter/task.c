/* The life of a task in the filter, and of the events that it holds back. */
#include <string.h>
#include <sys/param.h>

#include "format/allocation.h"
#include "user/filter/task_state.h"

#define HOPELESS_SEARCH_DEPTH 64

struct filter_task *filter_task_create(struct filter *filter, event_sink_fn *sink, void *context)
{
	struct filter_task *task = must_calloc(1, sizeof(*task));

	*task = (struct filter_task){
		.filter = filter,
		.sink = sink,
		.calls_sink = sink,
		.context = context,
		.view.on = !filter->options->starts_off,
	};
	array_push(&task->scopes, (struct scope){ 0 });
	filter_task_reconsider(task);
	if (filter->flags & TRIGGER_SLOW) {
		task->context = task->slow = slow_task_create(filter, sink, context);
		task->sink = slow_task_take;
		task->calls_sink = slow_task_take_calls;
	}
	return task;
}

void filter_task_set_process(struct filter_task *task, uint32_t pid)
{
	if (task->slow)
		slow_task_set_process(task->slow, pid);
}

void filter_task_pace(struct filter_task *task)
{
	task->is_paced = true;
}

bool filter_task_pass_on(struct filter_task *task)
{
	return task->slow && slow_task_pass_on(task->slow);
}

/* All calls that no rule names, for as long as their callers' scopes stay hopeless. */
static struct skim_rule hopeless_calls(const struct filter_task *task)
{
	const struct scope *top = &task->scopes.items[task->scopes.count - 1];
	size_t count = 0;

	while (count < MIN(task->scopes.count, HOPELESS_SEARCH_DEPTH) &&
	       is_hopeless(task->filter, top - count))
		count++;
	if (!count || task->untested.count)
		return (struct skim_rule){ 0 };
	return (struct skim_rule){ UINT64_MAX, count - 1, task->filter->classes, CLASS_RULED };
}

struct skim_rule filter_task_unwanted(const struct filter_task *task)
{
	const uint32_t however_quick = TRIGGER_TRACE | TRIGGER_SWITCHES | TRIGGER_SNAPSHOT;
	const struct filter *filter = task->filter;

	if (!filter->least_time_ns || filter->flags & however_quick || filter->has_conditions)
		return hopeless_calls(task);
	return (struct skim_rule){ filter->least_time_ns, .exits = SIZE_MAX };
}

void task_release(struct output *output, size_t count)
{
	struct filter_task *task = output->task;

	if (!count)
		return;
	flush(output);
	task->sink(task->context, task->held.items, count);
	task->released += count;
	task->held.count -= count;
	memmove(task->held.items, task->held.items + count,
		task->held.count * sizeof(*task->held.items));
}

void task_drop_held(struct output *output, size_t first)
{
	struct filter_task *task = output->task;
	size_t kept = first;
	bool keeps = false;

	for (size_t at = first; task->filter->options->memory_marks && at < task->held.count;
	     at++) {
		const struct event event = task->held.items[at];

		if (!event_is_attached(event.kind))
			keeps = event.kind == EVENT_MARK && event.value < MEMORY_MARKS;
		if (keeps)
			task->held.items[kept++] = event;
	}
	task->held.count = kept;
	if (!first)
		task_release(output, kept);
}

static void release_earned(struct filter_task *task, uint64_t now_ns)
{
	uint64_t end;
	struct output output;

	open_output(&output, task);
	task_take_untested(&output);
	end = task->released + task->held.count;
	for (size_t depth = task->scopes.count - 1; depth > 0 && end > task->released; depth--) {
		const struct scope *scope = &task->scopes.items[depth];

		if (scope->is_sought && now_ns >= scope->earns_at_ns) {
			task_release(&output, end - task->released);
			break;
		}
		end = scope->held_at;
	}
	if (now_ns == UINT64_MAX)
		task_drop_held(&output, 0);
	flush(&output);
}

void filter_task_let_go(struct filter_task *task)
{
	struct output output;

	open_output(&output, task);
	task_take_untested(&output);
	task_release(&output, task->held.count);
	flush(&output);
}

void filter_task_advance(struct filter_task *task, uint64_t now_ns)
{
	release_earned(task, now_ns);
	if (task->slow)
		slow_task_advance(task->slow, now_ns, true);
	pass_on_unpaced(task);
}

void filter_task_end(struct filter_task *task, uint64_t end_ns)
{
	release_earned(task, UINT64_MAX);
	if (task->slow)
		slow_task_end(task->slow, end_ns);
	pass_on_unpaced(task);
}

void filter_task_finish(struct filter_task *task)
{
	filter_task_end(task, 0);
	if (task->slow)
		slow_task_destroy(task->slow);
	array_free(&task->untested);
	array_free(&task->held);
	array_free(&task->scopes);
	free(task);
}
