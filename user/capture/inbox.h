/* What sources have posted for one tid, until its lane has read up to their times. */
#pragma once

#include "user/base/hash.h"

#include "user/base/memory.h"
#include "user/capture/source.h"

struct letter {
	struct post post;
	size_t order; /* of arrival */
	struct event *values;
	size_t value_count;
};

struct inbox {
	uint32_t tid;
	size_t lanes; /* that have this tid: an exec gives a thread a new one */
	size_t newcomers; /* those of them that have not started */
	struct lane *last_newcomer; /* or NULL */
	struct lane *reader; /* the one that started last */

	ARRAY(struct letter) letters;
	size_t read;
	size_t arrived;
	bool unsorted;
	UT_hash_handle hh;
};

void inbox_add(struct inbox *inbox, const struct post *post, const struct event *values,
	       size_t value_count);

static inline bool inbox_is_empty(const struct inbox *inbox)
{
	return inbox->read == inbox->letters.count;
}

/* The earliest, or NULL. */
const struct letter *inbox_first(struct inbox *inbox);
void inbox_drop_first(struct inbox *inbox);

void inbox_destroy(struct inbox *inbox);
