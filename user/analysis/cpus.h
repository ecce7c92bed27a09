/* The CPUs that functions and tasks were seen on, in a trace that was recorded with -W cpu. */
#pragma once

#include <sched.h>

#include "user/analysis/analysis.h"

struct cpus {
	cpu_set_t *functions; /* with their callees; under the first function of each name */
	cpu_set_t *tasks;
};

bool cpus_are_recorded(const struct session *session);

void cpus_build(struct cpus *cpus, struct session *session, const struct analysis_options *options);
void cpus_free(struct cpus *cpus);
