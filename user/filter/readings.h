/* The counters that the trigger read= can name, and the marks that show them. */
#pragma once

#include "format/counters.h"
#include "format/trace.h"
#include "format/value.h"
#include "user/filter/trigger.h"

struct reading_kind {
	const char *name;
	const char *marks[2]; /* at the entry; and at the exit, for the difference */
	const char *unit;
	uint32_t value_count;
	const char *values[COUNTER_VALUE_LIMIT];
};

extern const struct reading_kind reading_kinds[TRIGGER_READS];

#define READING_FLAGS (FUNCTION_EVENT | FUNCTION_READING)

/* The shape of a mark's details. It refers to @fields. */
struct value_shape reading_shape(enum trigger_read read, bool is_difference,
				 struct value_field fields[COUNTER_VALUE_LIMIT]);
