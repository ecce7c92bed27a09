/* What a recording asks of the kernel beyond scheduling and task events. */
#pragma once

#include "user/filter/kernel_filter.h"
#include "user/plan/planner.h"

struct kernel_options {
	bool visits; /* -k */
	bool wakers;
	uint32_t depth; /* -K; 1 is -k */
	uint64_t buffer_bytes; /* 0 for the default */
	ARRAY(struct patch_rule) rules; /* -P and -U with @kernel */
	bool has_events; /* -E */
	bool list_events;
	ARRAY(struct pattern *) tracepoints; /* those with @kernel; the rest are the planner's */
	ARRAY(char *) probe_files; /* those after an @ that are paths */
};

/* Takes a value of -E. Says what is wrong and returns false on bad input. */
bool kernel_options_add_event(struct kernel_options *options, struct plan_options *plan,
			      const char *text, enum pattern_syntax syntax);

/* With the patterns that it gave to @plan. */
void kernel_options_free(struct kernel_options *options, struct plan_options *plan);

/*
 * Works out what the options imply. With @shown_at_once the recorder's filter does a reader's part
 * too. Says what is wrong and returns false if they do not fit together.
 */
bool kernel_options_settle(struct kernel_options *options, struct kernel_filter *filter,
			   bool shown_at_once);
