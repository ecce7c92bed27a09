/* The built-in events, as a recording and a folder of uftrace's both name them. */
#pragma once

#include "format/trace.h"

enum happening {
	HAPPENING_SLEEP,
	HAPPENING_PREEMPTION,
	HAPPENING_TASK_NEW,
	HAPPENING_TASK_EXIT,
	HAPPENING_TASK_NAME,
	HAPPENING_COUNT
};

static inline struct trace_function happening_function(enum happening what)
{
	static const struct {
		const char *name;
		uint32_t flags;
	} table[HAPPENING_COUNT] = {
		[HAPPENING_SLEEP] = { "linux:schedule", FUNCTION_OFF_CPU },
		[HAPPENING_PREEMPTION] = { "linux:schedule (pre-empted)",
					   FUNCTION_OFF_CPU | FUNCTION_PREEMPTED },
		[HAPPENING_TASK_NEW] = { "linux:task-new", 0 },
		[HAPPENING_TASK_EXIT] = { "linux:task-exit", 0 },
		[HAPPENING_TASK_NAME] = { "linux:task-name", 0 },
	};

	return (struct trace_function){ .name = table[what].name,
					.flags = FUNCTION_EVENT | table[what].flags };
}
