/* System calls, page faults, kernel functions, and sleeps with their causes, from BPF programs. */
#pragma once

#include "user/capture/drain.h"
#include "user/capture/kernel/happenings.h"

/* Says what is wrong and returns false on failure. */
bool visit_source_start(struct drain *drain, struct happenings *happenings,
			const struct record_options *options, pid_t pid);
