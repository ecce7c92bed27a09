/* Inside pairing: the steps that change a thread's frames and write the events that say so. */
#pragma once

#include <string.h>

#include "user/capture/pairing.h"

/* The tight loop adds at most two events for each of a block's between two checks for room. */
#define BLOCK_EVENTS (BLOCK_BYTES / RAW_BYTES)

/* A set may begin for as long as there are fewer; and a block's shortcuts come on top. */
#define BATCH_WORDS 4096

struct nesting {
	struct pairing *pairing;
	bool may_attach; /* the last event is one that values can belong to */
	size_t count, set_count, word_count;
	struct event events[3 * BLOCK_EVENTS];
	struct value_set sets[2 * BLOCK_EVENTS];
	uint32_t words[BATCH_WORDS + VALUE_WORD_LIMIT +
		       BLOCK_EVENTS / 2 * SHORTCUT_PIECES * POINTER_WORDS];
};

static inline void nesting_begin(struct nesting *nesting, struct pairing *pairing)
{
	nesting->pairing = pairing;
	nesting->count = nesting->set_count = nesting->word_count = 0;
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

void nesting_flush(struct nesting *nesting);

/* Gives the last event a set of values. */
static inline void nesting_attach_words(struct nesting *nesting, uint32_t shape,
					const uint32_t *words, size_t count)
{
	if (nesting->set_count >= BLOCK_EVENTS || nesting->word_count >= BATCH_WORDS)
		nesting_flush(nesting);
	nesting->sets[nesting->set_count++] =
		(struct value_set){ shape, (uint16_t)nesting->count, (uint16_t)count };
	if (count)
		memcpy(nesting->words + nesting->word_count, words, count * sizeof(*words));
	nesting->word_count += count;
}

static inline void nesting_attach(struct nesting *nesting, const struct values *values)
{
	nesting_attach_words(nesting, values->shape, values->words, values->count);
}

/* The same for sets that have been spelt out as events. */
void nesting_attach_events(struct nesting *nesting, const struct event *events, size_t count);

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
