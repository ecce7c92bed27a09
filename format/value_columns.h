/*
 * The two columns of a chunk that hold values, both ways. Values are no events of the chunk's, and
 * lie in the same chunk as their owner, so no seek or damage can part them.
 */
#pragma once

#include "format/batch.h"
#include "format/bytes.h"
#include "format/layout.h"

/* All zeroes is right for an empty chunk. */
struct value_packer {
	size_t owner; /* of the last head, from 1 */
};

/*
 * Moves the sets that are due from @batch to their columns. The last event in @columns is the last
 * of the @appended that have been taken from the batch.
 */
void value_columns_take(struct value_packer *packer, struct bytes columns[COLUMN_COUNT],
			struct batch *batch, size_t appended);

/*
 * Puts the values among @events in their columns, and copies the other events to @others. Returns
 * how many those are; they must be the next that @columns get. Values that come first belong to the
 * last event there.
 */
size_t value_columns_split(struct value_packer *packer, struct bytes columns[COLUMN_COUNT],
			   const struct event *events, size_t count, struct event *others);

#define WEAVER_EVENTS 128

/* Puts values back among a chunk's events. */
struct value_weaver {
	struct scanner heads;
	struct scanner words;
	uint32_t shape_count;
	bool damaged; /* values were left out */

	uint64_t owners_to_go; /* before the next head's values are due */
	bool has_head;
	size_t words_due;
	struct event owner;

	size_t next;
	size_t count;
	struct event events[WEAVER_EVENTS]; /* the cursor fills these whenever nothing is left */
	uint32_t gaps[WEAVER_EVENTS + 1]; /* as in skim.h; each is 0 once it has been passed */
};

void value_weaver_start(struct value_weaver *weaver, const struct bytes columns[COLUMN_COUNT],
			uint32_t shape_count);

static inline bool value_weaver_is_among_values(const struct value_weaver *weaver)
{
	return weaver->words_due || !weaver->owners_to_go;
}

static inline bool value_weaver_is_empty(const struct value_weaver *weaver)
{
	return weaver->next == weaver->count && !weaver->gaps[weaver->next] &&
	       !value_weaver_is_among_values(weaver);
}

/* Returns 0 when it needs more events. A read that starts among values stops at their end. */
size_t value_weaver_read(struct value_weaver *weaver, struct event *events, size_t capacity);
