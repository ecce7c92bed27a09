/* What a target is told to read for each counter of the trigger read=. */
#pragma once

#include "user/filter/readings.h"

/* The `from` of its CAPTURE_COUNTERS step. */
uint32_t counter_source(enum trigger_read read);

/* Whether that is a pair of perf events. */
static inline bool counter_is_pair(enum trigger_read read)
{
	return read >= READ_PMU_CYCLES;
}
