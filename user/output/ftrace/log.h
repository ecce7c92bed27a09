/* The live log: a line for each entry and exit, of all threads in the order of time. */
#pragma once

#include "user/output/ftrace/config.h"

/* Deeper calls get their depth as a number, or a deep recursion would fill the disk with blanks. */
#define INDENT_LEVEL_LIMIT 100

/* @order has the callbacks by which the caller keeps up with a growing trace. */
void ftrace_log(struct session *session, const ftrace_rules *rules, struct timeline_options order,
		struct output *output);
