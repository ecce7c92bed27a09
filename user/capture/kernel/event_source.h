/* The events that -E names: the kernel's tracepoints, and SDT probes. */
#pragma once

#include "user/capture/drain.h"
#include "user/capture/kernel/happenings.h"

/* Says what is wrong and returns false on failure. */
bool event_source_start(struct drain *drain, struct happenings *happenings,
			const struct record_options *options, pid_t pid);

/* Prints what -E could name. */
void event_source_list(const struct record_options *options);
