/* The cleanly nested events of one task: what pairing makes, filters pass on and a trace holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A task's events push and pop one stack of frames, in time order, and never pop an empty one.
 * A coroutine's frames lie on top of its thread's while it runs: they are popped by EVENT_SUSPEND
 * and pushed again, in any task of the process, by EVENT_RESUME. Only EVENT_ENTRY is a call.
 */
enum event_kind {
	/* These push a frame; the value is its function. */
	EVENT_ENTRY,
	EVENT_RESUME, /* a suspended call runs again */
	EVENT_INHERIT, /* a call that was open in the parent at a fork */

	/* These pop a frame; the value is 0. */
	EVENT_EXIT,
	EVENT_UNWIND, /* it never returned: an exception, a longjmp, a cancellation or an exec */
	EVENT_CLOSE, /* it returned unseen, at this time or earlier */
	EVENT_SUSPEND,

	/* These leave the stack alone. */
	EVENT_STACK, /* the task runs on the stack with this id from now on; 0 is its own */
	EVENT_LOST, /* this many raw events were dropped here */
	EVENT_MARK, /* something without a duration happened; the value is a FUNCTION_EVENT */
	EVENT_CALLER, /* a backtrace: one for each caller of the next entry, outermost first */

	/* These belong to the push, pop or mark before them, and have its time: see format/value.h.
	 */
	EVENT_VALUES, /* the value is their shape */
	EVENT_WORD, /* the next four of their bytes */

	EVENT_REPEATS, /* in no trace: a timeline that folds makes it; see user/timeline/fold.h */

	EVENT_KINDS
};

/* In the id of a stack that is one Python generator or coroutine. Such stacks nest. */
#define STACK_OF_GENERATOR (1u << 31)

struct event {
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint32_t kind;
	uint32_t value;
};

typedef void event_sink_fn(void *context, const struct event *events, size_t count);

static inline bool event_pushes(uint32_t kind)
{
	return kind <= EVENT_INHERIT;
}

static inline bool event_pops(uint32_t kind)
{
	return kind >= EVENT_EXIT && kind <= EVENT_SUSPEND;
}

/* How a push or a pop differs from a plain entry or return, in one word; or NULL. */
static inline const char *event_remark(uint32_t kind)
{
	static const char *const remarks[EVENT_KINDS] = {
		[EVENT_RESUME] = "resumed",    [EVENT_INHERIT] = "inherited",
		[EVENT_UNWIND] = "unwound",    [EVENT_CLOSE] = "unseen",
		[EVENT_SUSPEND] = "suspended",
	};

	return remarks[kind];
}
