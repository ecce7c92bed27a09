/* The part of the filter's options that is about events and the kernel's functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/trace.h"

/* The modules of these. After the @ of a pattern, the brackets may be left out. */
#define KERNEL_MODULE "kernel"
#define EVENT_MODULE "[event]"

/* Lines of `weft info` that a trace has if it holds these. */
#define INFO_SCHEDULING "scheduling"
#define INFO_OUTSIDE "outside functions"

struct kernel_filter {
	bool no_event;
	bool no_sched;
	bool no_sched_preempt;
	bool kernel_only;
	bool kernel_full; /* show the kernel's functions outside the program's */
	bool event_full; /* and events */

	/* Whether the filter is to obey the above. A recorder rather leaves its sources off. */
	bool reading;
	bool has_outside; /* there may be frames and marks outside the program's functions */
};

static inline bool kernel_filter_keeps_all(const struct kernel_filter *filter)
{
	return !filter->kernel_only && !filter->has_outside &&
	       !(filter->reading &&
		 (filter->no_event || filter->no_sched || filter->no_sched_preempt));
}

/* Whether a function with these flags is left out, but not its callees. */
static inline bool kernel_filter_hides(const struct kernel_filter *filter, uint32_t flags)
{
	if (filter->kernel_only && !(flags & (FUNCTION_KERNEL | FUNCTION_OFF_CPU)))
		return true;
	return filter->reading && ((filter->no_event && (flags & FUNCTION_EVENT)) ||
				   (filter->no_sched && (flags & FUNCTION_OFF_CPU)) ||
				   (filter->no_sched_preempt && (flags & FUNCTION_PREEMPTED)));
}

/* Whether it is shown only inside a function of the program's, or one of the kernel's that is. */
static inline bool kernel_filter_needs_caller(const struct kernel_filter *filter, uint32_t flags)
{
	if (!filter->has_outside || ((flags & FUNCTION_EVENT) && filter->event_full))
		return false;
	return flags & FUNCTION_KERNEL ? !filter->kernel_full : flags & FUNCTION_EVENT;
}
