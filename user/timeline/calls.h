/* Follows the stacks through a timeline, and turns pushes and pops into timed calls. */
#pragma once

#include "format/likely.h"
#include "user/timeline/scout.h"

struct frame {
	uint64_t start_ns;
	uint64_t children_ns;
	uint32_t function;
	uint32_t kind; /* of its push */
	uint32_t note; /* the visitor's own */
};

/* A call's times, summed over the stretches that it has run between suspensions. */
struct call {
	uint64_t start_ns;
	uint64_t total_ns;
	uint64_t self_ns;
	uint32_t function;
	bool entered; /* its entry was seen, so this is all of it so far */
	uint32_t note; /* that of its first frame; 0 if that was not seen */
};

struct call_stack {
	struct frame *frames; /* the first stands for the task, with note 0 */
	size_t depth;
	size_t capacity;
	uint32_t task;
	uint32_t stack_id;
	ARRAY(struct call) resumed; /* the earlier stretches of each frame that was resumed */
};

struct call_run {
	struct call_stack *stack;
	const struct event *events;
	size_t count;
	bool closing; /* these are made-up exits, for the frames left open at the task's end */
	bool cut; /* or at the range's */
};

#define CLOSING_BATCH 256

struct call_walk {
	struct session *session;
	struct timeline *timeline; /* or else */
	struct scout *scout;
	ARRAY(struct call_stack) stacks; /* one for each task */
	struct parked *parked; /* suspended calls, by process and stack */
	struct timeline_run run;
	bool ending;
	uint64_t lost_events;
	uint64_t unseen_returns;
	void (*on_task_end)(void *context, uint32_t task); /* or NULL */
	void *context;
	struct event exits[CLOSING_BATCH];
};

/* A call that moves between tasks is followed only in a merged timeline. */
void call_walk_open(struct call_walk *walk, struct session *session,
		    const struct timeline_options *options);

/* Each run must be given to call_walk_visit() before the next is asked for. */
bool call_walk_next(struct call_walk *walk, struct call_run *run);

/* Gives each call that was suspended and never resumed to @abandoned, unless that is NULL. */
void call_walk_close(struct call_walk *walk, void (*abandoned)(void *context, const struct call *),
		     void *context);

struct call_visitor {
	/* The parent is @frame[-1]. */
	void (*push)(void *context, struct frame *frame);
	/* @stretch is the time since the push; @call differs from it only after a suspension. */
	void (*pop)(void *context, const struct frame *frame, const struct event *event,
		    const struct call *stretch, const struct call *call);
	/* For an EVENT_LOST, an EVENT_MARK, an EVENT_VALUES and the like; or NULL. */
	void (*other)(void *context, const struct frame *top, const struct event *event);
};

/* The rare paths of call_walk_visit(). */
void call_walk_note(struct call_walk *walk, struct call_stack *stack, const struct event *event);
struct call call_walk_join(struct call_walk *walk, struct call_stack *stack, uint32_t push_kind,
			   uint32_t pop_kind, struct call stretch);

static inline struct frame *frame_begin(struct frame *frame, const struct event *push,
					uint32_t kind)
{
	frame->start_ns = push->time_ns;
	frame->children_ns = 0;
	frame->function = push->value;
	frame->kind = kind;
	return frame;
}

static inline struct call frame_end(struct frame *frame, const struct event *pop)
{
	uint64_t total_ns = pop->time_ns - frame->start_ns;

	frame[-1].children_ns += total_ns;
	return (struct call){ frame->start_ns,
			      total_ns,
			      total_ns - frame->children_ns,
			      frame->function,
			      frame->kind == EVENT_ENTRY,
			      frame->note };
}

/* Inlined, so that a constant visitor's functions are too. */
static inline __attribute__((always_inline)) void call_walk_visit(struct call_walk *walk,
								  const struct call_run *run,
								  struct call_visitor visitor,
								  void *context)
{
	struct call_stack *stack = run->stack;
	struct frame *top = stack->frames + stack->depth;
	const struct event *const end = run->events + run->count;

	for (const struct event *event = run->events; event < end; event++) {
		const uint32_t kind = event->kind;

		/* The common kinds come first, and by themselves, so that their code is short. */
		if (kind == EVENT_ENTRY) {
			visitor.push(context, frame_begin(++top, event, EVENT_ENTRY));
		} else if (likely(kind == EVENT_EXIT && top->kind == EVENT_ENTRY)) {
			const struct call call = frame_end(top, event);

			visitor.pop(context, top--, event, &call, &call);
		} else if (event_pushes(kind)) {
			if (kind == EVENT_RESUME)
				call_walk_note(walk, stack, event);
			visitor.push(context, frame_begin(++top, event, kind));
		} else if (event_pops(kind)) {
			const struct call stretch = frame_end(top, event);
			const struct call call =
				call_walk_join(walk, stack, top->kind, kind, stretch);

			visitor.pop(context, top--, event, &stretch, &call);
		} else if (kind != EVENT_WORD) {
			if (kind < EVENT_MARK)
				call_walk_note(walk, stack, event);
			if (kind != EVENT_STACK && visitor.other)
				visitor.other(context, top, event);
		}
	}
	stack->depth = (size_t)(top - stack->frames);
}
