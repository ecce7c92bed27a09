/*
 * Turns one thread's raw events into cleanly nested ones. The stack pointer says which stack an
 * event is on, which frame an exit belongs to, and which frames were left without one.
 *
 * Coroutines move between threads, so whatever touches a process's other stacks must happen in the
 * order of time across its threads. A run therefore has a turn, and stops when that is over.
 */
#pragma once

#include "format/batch.h"
#include "user/capture/catalog.h"
#include "user/capture/inbox.h"
#include "user/capture/stack.h"
#include "user/capture/ticks.h"

struct pairing {
	struct stack home;
	struct stack *current; /* home, or another whose frames are shown on top of home's */
	struct stack_set *others;

	/* Addresses that are known to be on the current stack. */
	uint64_t window_low;
	uint64_t window_size;

	/* Around the stacks that the thread has declared inside its own. */
	uint64_t nested_low;
	uint64_t nested_high;

	/* The functions of the frames that sources have put above the program's. */
	ARRAY(uint32_t) overlay;
	uint64_t overlay_ns; /* when the outermost was entered */
	uint64_t awaited_ns; /* the end of the round in which an event began to wait for them; or 0
			      */

	/* Values that wait for their function to report itself; and a hash of each watched one. */
	ARRAY(struct event) held_values;
	uint32_t held_function;
	uint64_t watched[WATCH_LIMIT];
	struct counted_call *counted;

	uint32_t generator; /* the id of the Python generator that runs now, or 0 */
	uint32_t greenlet; /* the place of its outermost frame; 0 for the thread's own */
	uint32_t own_generator; /* the one that runs in the thread's own, meanwhile */
	size_t own_depth; /* of the frames below the greenlet's */
	struct stack_set greenlets; /* the frames of those that wait, by that place */
	bool shows_evaluator; /* the C function that runs Python code is traced */

	uint64_t landed_sp; /* of the last longjmp */
	uint64_t last_ns;
	batch_sink_fn *sink;
	void *context;
};

/* What one recorder thread needs in order to pair. */
struct pair_workspace;

struct pair_workspace *pair_workspace_create(struct catalog *catalog);
void pair_workspace_destroy(struct pair_workspace *workspace);

#define NO_TURN INT64_MIN
#define WHOLE_TURN INT64_MAX

struct pair_run {
	struct pair_workspace *workspace;
	const struct tick_span *span;
	int64_t turn; /* the offset at which it ends */
	const struct raw_event *next;
	const struct raw_event *end; /* no more than a block's worth on */
	const struct letter *letter; /* the next, if it falls within the span */
	bool all_in_turn; /* any call may switch tracing for the other threads */
};

static inline bool raw_is_no_call(uint32_t kind)
{
	return kind == RAW_FORK || kind == RAW_EXEC || kind == RAW_NAME || kind == RAW_SIGNAL ||
	       kind == RAW_CONTROL;
}

/* Why a run stopped at run->next. */
enum pair_stop {
	PAIR_AT_END,
	PAIR_TOO_NEW, /* it lies after the span, or after the letter */
	PAIR_OUT_OF_TURN,
	PAIR_NO_CALL, /* the caller's to deal with and skip */
};

/* These two and pairing_inherit() need the turn. */
void pairing_start(struct pairing *pairing, const struct lane_start *start,
		   struct stack_set *others, uint64_t time_ns, batch_sink_fn *sink, void *context);

/* With @unwind_ns, open frames are unwound at that time, as by an exec. Else they stay open. */
void pairing_finish(struct pairing *pairing, uint64_t unwind_ns);

enum pair_stop pairing_run(struct pairing *pairing, struct pair_run *run);

/* Takes run->letter, but for what is no call. Returns false if it must come again in its turn. */
bool pairing_take_letter(struct pairing *pairing, const struct pair_run *run);

bool pairing_has_open_frames(const struct pairing *pairing);

/* The frames that are open at a fork, in one allocation. */
struct fork_snapshot;

struct fork_snapshot *pairing_snapshot(const struct pairing *pairing);
void pairing_inherit(struct pairing *pairing, const struct fork_snapshot *snapshot);
