/* Keeps each task's stack, closes it at the task's end, and parks the calls of coroutines. */
#include "user/timeline/calls.h"

#include <sys/param.h>

#include "user/base/hash.h"

struct parked {
	uint64_t key;
	ARRAY(struct call) calls; /* innermost first, as they were suspended */
	UT_hash_handle hh;
};

void call_walk_open(struct call_walk *walk, struct session *session,
		    const struct timeline_options *options)
{
	*walk = (struct call_walk){ .session = session };
	if (options->reads_ahead)
		walk->scout = scout_open(session, options);
	if (!walk->scout)
		walk->timeline = timeline_open(session, options);
}

/* Leaves new room untouched: a deep stack then costs only what it uses. */
static void make_room(struct call_stack *stack, size_t pushes)
{
	bool fresh = !stack->frames;

	if (stack->depth + pushes < stack->capacity)
		return;
	stack->capacity = MAX(stack->depth + pushes + 1, 2 * stack->capacity);
	stack->frames = must_realloc(stack->frames, stack->capacity, sizeof(*stack->frames));
	if (fresh)
		stack->frames[0] = (struct frame){ 0 };
}

static void free_stack(struct call_stack *stack)
{
	free(stack->frames);
	array_free(&stack->resumed);
	*stack = (struct call_stack){ 0 };
}

bool call_walk_next(struct call_walk *walk, struct call_run *run)
{
	for (;;) {
		struct call_stack *stack;

		if (!walk->ending && !(walk->scout ? scout_next(walk->scout, &walk->run) :
						     timeline_next(walk->timeline, &walk->run)))
			return false;
		array_reserve(&walk->stacks, walk->session->catalog->task_count);
		stack = &walk->stacks.items[walk->run.task];
		stack->task = walk->run.task;
		if (walk->run.count) {
			make_room(stack, walk->run.count);
			*run = (struct call_run){ stack, walk->run.events, walk->run.count, false,
						  false };
			return true;
		}
		walk->ending = stack->depth != 0;
		if (walk->ending) {
			*run = (struct call_run){ stack, walk->exits,
						  MIN(stack->depth, CLOSING_BATCH), true,
						  walk->run.cut };
			for (size_t i = 0; i < run->count; i++)
				walk->exits[i] = (struct event){ walk->run.end_ns, EVENT_EXIT, 0 };
			return true;
		}
		free_stack(stack);
		if (walk->on_task_end)
			walk->on_task_end(walk->context, walk->run.task);
	}
}

static struct parked *find_parked(struct call_walk *walk, const struct call_stack *stack)
{
	const struct trace_task *task = &walk->session->catalog->tasks[stack->task];
	/* Stack 0 is each thread's own. */
	uint64_t key = (uint64_t)(stack->stack_id ? task->pid : task->tid) << 32 | stack->stack_id;
	struct parked *parked;

	HASH_FIND(hh, walk->parked, &key, sizeof(key), parked);
	if (!parked) {
		parked = must_calloc(1, sizeof(*parked));
		parked->key = key;
		HASH_ADD(hh, walk->parked, key, sizeof(key), parked);
	}
	return parked;
}

static void drop_parked(struct call_walk *walk, struct parked *parked)
{
	HASH_DEL(walk->parked, parked);
	array_free(&parked->calls);
	free(parked);
}

static void resume(struct call_walk *walk, struct call_stack *stack, const struct event *event)
{
	struct parked *parked = find_parked(walk, stack);
	struct call call = { .start_ns = event->time_ns, .function = event->value };

	if (parked->calls.count &&
	    parked->calls.items[parked->calls.count - 1].function == event->value)
		call = parked->calls.items[--parked->calls.count];
	array_push(&stack->resumed, call);
	if (!parked->calls.count)
		drop_parked(walk, parked);
}

void call_walk_note(struct call_walk *walk, struct call_stack *stack, const struct event *event)
{
	if (event->kind == EVENT_RESUME)
		resume(walk, stack, event);
	else if (event->kind == EVENT_STACK)
		stack->stack_id = event->value;
	else if (event->kind == EVENT_LOST)
		walk->lost_events += event->value;
}

struct call call_walk_join(struct call_walk *walk, struct call_stack *stack, uint32_t push_kind,
			   uint32_t pop_kind, struct call stretch)
{
	struct call call = stretch;

	if (push_kind == EVENT_RESUME) {
		call = stack->resumed.items[--stack->resumed.count];
		call.total_ns += stretch.total_ns;
		call.self_ns += stretch.self_ns;
	}
	if (pop_kind == EVENT_SUSPEND) {
		struct parked *parked = find_parked(walk, stack);

		array_push(&parked->calls, call);
	}
	walk->unseen_returns += pop_kind == EVENT_CLOSE;
	return call;
}

void call_walk_close(struct call_walk *walk, void (*abandoned)(void *context, const struct call *),
		     void *context)
{
	struct parked *parked = walk->parked;

	HASH_CLEAR(hh, walk->parked);
	while (parked) {
		struct parked *next = parked->hh.next;

		if (abandoned)
			array_for_each(call, &parked->calls)
				abandoned(context, call);
		array_free(&parked->calls);
		free(parked);
		parked = next;
	}
	for (size_t task = 0; task < walk->stacks.capacity; task++)
		free_stack(&walk->stacks.items[task]);
	array_free(&walk->stacks);
	if (walk->scout)
		scout_close(walk->scout);
	else
		timeline_close(walk->timeline);
}
