/*
 * Consecutive events of one task, with their values apart from them. Recording hands events on like
 * this: a word then takes four bytes, and reaches its column in one copy.
 */
#pragma once

#include "format/value.h"

struct value_set {
	uint32_t shape;
	uint16_t after; /* so many of the batch's events, the last of which owns it */
	uint16_t word_count; /* up to VALUE_WORD_LIMIT */
};

/* A set that comes after no event belongs to the last one of the batch before. */
struct batch {
	const struct event *events; /* none is an EVENT_VALUES or an EVENT_WORD */
	size_t count;
	const struct value_set *sets; /* in the order of their owners */
	size_t set_count;
	const uint32_t *words; /* of one set after the other */
};

typedef void batch_sink_fn(void *context, const struct batch *batch);

/* Gives @sink the same with the values among the events. @time_ns is that of the event before. */
void batch_weave(const struct batch *batch, uint64_t time_ns, event_sink_fn *sink, void *context);
