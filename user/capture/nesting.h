/* Inside pairing: the steps that change a thread's frames and write the events that say so. */
#pragma once

#include "user/capture/pairing.h"

/* The tight loop adds at most two events for each of a block's between two checks for room. */
#define BLOCK_EVENTS (BLOCK_BYTES / RAW_BYTES)

struct nesting {
	struct pairing *pairing;
	bool may_attach; /* the last event is one that values can belong to */
	size_t count;
	struct event events[3 * BLOCK_EVENTS + VALUE_EVENT_LIMIT];
};

static inline void nesting_begin(struct nesting *nesting, struct pairing *pairing)
{
	nesting->pairing = pairing;
	nesting->count = 0;
}

static inline struct frame *stack_top(const struct stack *stack)
{
	return &stack->frames[stack->depth];
}

static inline bool frame_is_scope(const struct frame *frame)
{
	return frame->kind >= FRAME_SCOPE;
}

/* All of these happen at the pairing's last_ns. */
void nesting_emit(struct nesting *nesting, enum event_kind kind, uint32_t value);

/* Takes one EVENT_VALUES with its words. */
void nesting_attach(struct nesting *nesting, const struct event *events, size_t count);
void nesting_flush(struct nesting *nesting);

void nesting_push(struct nesting *nesting, enum event_kind kind, struct frame frame);
void nesting_pop(struct nesting *nesting, enum event_kind kind);

/* Pops the frames above @depth, whose exits never came. */
void nesting_abandon(struct nesting *nesting, size_t depth);

/* Pops the sources' frames above @count. */
void nesting_trim_overlay(struct nesting *nesting, size_t count, enum event_kind kind);

/* Moves to the stack that holds @sp. Returns false, having done nothing, if that needs the turn. */
bool nesting_locate(struct nesting *nesting, uint64_t sp, bool has_turn);

/* A new stack, in place of any that were there. Needs the turn. */
void nesting_declare(struct nesting *nesting, uint64_t low, uint64_t high);
