/* Chooses the perf events behind the counters. */
#include "user/values/counter_steps.h"

#include <linux/perf_event.h>
#include <stdlib.h>

/* For machines without a PMU: the pairs count major and minor page faults instead. */
#define STAND_IN_VARIABLE "WEFT_SOFTWARE_PMU"

uint32_t counter_source(enum trigger_read read)
{
	static const uint8_t pairs[TRIGGER_READS][2] = {
		[READ_PMU_CYCLES] = { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS },
		[READ_PMU_CACHE] = { PERF_COUNT_HW_CACHE_REFERENCES, PERF_COUNT_HW_CACHE_MISSES },
		[READ_PMU_BRANCHES] = { PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
					PERF_COUNT_HW_BRANCH_MISSES },
	};
	uint8_t slot = (uint8_t)(read - READ_PMU_CYCLES);

	if (!counter_is_pair(read))
		return read == READ_STATM ? COUNTERS_STATM : COUNTERS_FAULTS;
	if (getenv(STAND_IN_VARIABLE))
		return counter_pair(slot, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
				    PERF_COUNT_SW_PAGE_FAULTS_MIN);
	return counter_pair(slot, PERF_TYPE_HARDWARE, pairs[read][0], pairs[read][1]);
}
