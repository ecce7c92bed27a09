/* Context switches, and the starts, names and ends of threads, from perf events: no root needed. */
#pragma once

#include "user/capture/drain.h"
#include "user/capture/kernel/happenings.h"

enum switch_role {
	SWITCHES_UNWANTED,
	SWITCHES_WANTED,
	SWITCHES_AS_BACKSTOP, /* another source posts them, and can miss a return to the CPU */
};

/* Returns 0, or a negative errno for perf_explain(). */
int task_source_start(struct drain *drain, struct happenings *happenings, pid_t pid,
		      enum switch_role role);
