/*
 * A queue of events whose fate is not known yet. A position is a count of the events before it.
 * The latest lie as they are, older ones are compressed, and most of a huge call waits on disk.
 */
#pragma once

#include "format/event.h"
#include "user/base/memory.h"

#define BACKLOG_BLOCK_EVENTS (UINT64_C(32) << 10)

/* All zeroes is an empty one. */
struct backlog {
	bool stays_in_memory;
	uint64_t recent_at;
	ARRAY(struct event) recent;
	struct backlog_archive *archive; /* of what lies before the recent events; or NULL */
};

static inline uint64_t backlog_end(const struct backlog *backlog)
{
	return backlog->recent_at + backlog->recent.count;
}

/* Compresses the older of the recent events. */
void backlog_archive(struct backlog *backlog);

static inline void backlog_append(struct backlog *backlog, const struct event *events, size_t count)
{
	if (backlog->recent.count >= 2 * BACKLOG_BLOCK_EVENTS)
		backlog_archive(backlog);
	array_append(&backlog->recent, events, count);
}

/* Takes back the events from @position on. */
void backlog_truncate(struct backlog *backlog, uint64_t position);

/* The events before @position will not be read. */
void backlog_forget(struct backlog *backlog, uint64_t position);

/*
 * Points @events at @position until the next call, and returns how many lie there in a row. Values
 * are never parted from their owner.
 */
size_t backlog_read(struct backlog *backlog, uint64_t position, const struct event **events);

/* Forgets all, and frees its memory. It can be used again. */
void backlog_clear(struct backlog *backlog);
