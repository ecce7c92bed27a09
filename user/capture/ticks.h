/* Turns the ticks of raw events into CLOCK_MONOTONIC, between two readings of both clocks. */
#pragma once

#include <stdint.h>
#include <sys/param.h>

#include "format/ring.h"

/*
 * The time from one reading to the next. An event's offset is its ticks since the start, and is a
 * little below 0 if it was slow to be committed.
 */
struct tick_span {
	uint64_t start_ticks;
	uint64_t start_ns;
	uint64_t end_ticks;
	uint64_t end_ns;
	int64_t length; /* in ticks */
	int64_t ns_per_tick; /* times 2^32 */
	uint64_t short_length; /* as far as tick_span_short_ns() serves: four seconds */
	uint64_t vdso_clock; /* as in struct pool_header */
};

/* Chooses the clock and starts with an empty span. */
void tick_span_start(struct tick_span *span);

/* Moves on to the span from this one's end until now. */
void tick_span_advance(struct tick_span *span);

static inline int64_t tick_span_offset(const struct tick_span *span, struct raw_event event)
{
	const int unused = 64 - RAW_TICK_BITS;

	return (int64_t)((event.low - span->start_ticks) << unused) >> unused;
}

static inline uint64_t tick_span_ns(const struct tick_span *span, int64_t offset)
{
	return span->start_ns + (uint64_t)((__int128)offset * span->ns_per_tick >> 32);
}

static inline int64_t tick_span_offset_of_ns(const struct tick_span *span, uint64_t time_ns)
{
	return (int64_t)((__int128)(int64_t)(time_ns - span->start_ns) * (INT64_C(1) << 32) /
			 (span->ns_per_tick | 1));
}

/* An event's time in one 64-bit multiplication, from offset 0 to short_length. */
static inline uint64_t tick_span_short_ns(const struct tick_span *span, uint64_t offset)
{
	return span->start_ns + (offset * (uint64_t)span->ns_per_tick >> 32);
}

/* The offset of this moment. */
int64_t tick_span_now(const struct tick_span *span);

/*
 * An event from seconds into the future is nonsense, and no reason to wait. The future begins now,
 * which is long after the span's end if a busy machine or a slow disk has held the round up.
 */
static inline bool tick_span_is_yet_to_come(const struct tick_span *span, int64_t offset)
{
	const int64_t margin = (int64_t)MIN(span->short_length, UINT32_MAX);

	return offset > span->length &&
	       (offset - span->length <= margin || offset - tick_span_now(span) <= margin);
}

/* An event's time, even if its offset is nonsense. */
static inline uint64_t tick_span_bounded_ns(const struct tick_span *span, int64_t offset)
{
	uint64_t ns = tick_span_ns(span, offset);

	return ns > span->end_ns ? span->start_ns : ns;
}
