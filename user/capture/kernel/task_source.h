/* Context switches, and the starts, names and ends of threads, from perf events: no root needed. */
#pragma once

#include "user/capture/drain.h"
#include "user/capture/kernel/happenings.h"

/* Returns 0, or a negative errno for perf_explain(). */
int task_source_start(struct drain *drain, struct happenings *happenings, pid_t pid, bool switches);
