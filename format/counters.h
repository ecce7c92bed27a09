/* How the recorder tells a target what the trigger read= is to read. */
#pragma once

#include <stdint.h>

#define COUNTER_VALUE_LIMIT 3

/*
 * The `from` of a CAPTURE_COUNTERS step. The target adds a word for each value. Otherwise it is a
 * pair of perf events, from counter_pair().
 */
#define COUNTERS_STATM 0 /* in kB */
#define COUNTERS_FAULTS 1

static inline uint32_t counter_pair(uint8_t slot, uint8_t type, uint8_t first, uint8_t second)
{
	return (uint32_t)(slot + 1) << 24 | (uint32_t)type << 16 | (uint32_t)second << 8 | first;
}

#define COUNTER_PAIRS 3

/* Each pair has a slot of its own, in a thread's table. */
static inline uint32_t counter_pair_slot(uint32_t pair)
{
	return ((pair >> 24) - 1) % COUNTER_PAIRS;
}

/* The attributes of its first or second event. */
#define COUNTER_ATTRIBUTES(pair, which)                                                    \
	{                                                                                  \
		.type = (pair) >> 16 & 0xff, .size = sizeof(struct perf_event_attr),       \
		.config = (pair) >> 8 * (which)&0xff, .exclude_kernel = 1, .exclude_hv = 1 \
	}
