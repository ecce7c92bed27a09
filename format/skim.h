/* Passes over quick calls in a chunk's columns, without making events of them. */
#pragma once

#include "format/bytes.h"
#include "format/event.h"

/* Which whole calls a reader has no use for. All zeroes is none. */
struct skim_rule {
	uint64_t quick_ns; /* those that last less, */
	size_t exits; /* and come before any more of the open calls have ended */

	/* But not a call of a function whose byte of these has one of those bits, nor its callers.
	 */
	const uint8_t *traits;
	uint8_t wanted;
};

/* Where a cursor stands in its chunk. */
struct skim_place {
	struct scanner *ops;
	struct scanner *deltas;
	uint32_t code_limit;
	uint32_t unit_ns;
	uint64_t last_ns; /* of the chunk */
	uint64_t time_ns;
	size_t depth;
};

/*
 * Moves @place on for as long as the events are plain and that pays. Stores those that it has
 * passed, but for some of the calls that @rule names, and returns how many it stored. @gaps gets
 * how many it left out before each, and one more for those after the last.
 */
size_t skim_calls(struct skim_place *place, const struct skim_rule *rule, struct event *events,
		  uint32_t *gaps, size_t capacity);
