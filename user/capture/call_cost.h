/* What the hooks add to a call, as the first target has measured it. */
#pragma once

#include "format/writer.h"
#include "user/capture/ticks.h"

/* Returns it in nanoseconds, and notes it in the trace with the clock's rate. 0 if not yet known.
 */
double call_cost_learn(const struct pool_header *pool, const struct tick_span *span,
		       struct trace_writer *writer);
