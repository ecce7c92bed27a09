/* What calls cost beside their time: time off the CPU, and the counters of the trigger read=. */
#pragma once

#include "user/analysis/analysis.h"
#include "user/filter/readings.h"

#define COST_OFF_CPU 0
#define COST_OF(read, value) (1 + (read)*COUNTER_VALUE_LIMIT + (value))
#define STATM_RESIDENT 1 /* its cost leaves out the next */
#define STATM_SHARED 2
#define COST_KINDS COST_OF(TRIGGER_READS, 0)

/* With those of callees; a recursive call's are counted once. A counter that fell adds nothing. */
struct costs {
	uint64_t sums[COST_KINDS];
	uint32_t known; /* a bit for each */
};

struct cost_profile {
	struct costs *functions; /* under the first function of each name */
	struct costs *tasks;
};

/* Reads the trace once more, and says what it cannot tell of the @wanted kinds, a bit for each. */
void costs_build(struct cost_profile *profile, struct session *session,
		 const struct analysis_options *options, uint32_t wanted);
void costs_free(struct cost_profile *profile);
