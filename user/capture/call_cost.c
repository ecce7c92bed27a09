/* Turns a target's calibration into nanoseconds a call. */
#include "user/capture/call_cost.h"

#include <stdio.h>

#include "user/capture/catalog.h"

double call_cost_learn(const struct pool_header *pool, const struct tick_span *span,
		       struct trace_writer *writer)
{
	uint64_t ticks = __atomic_load_n(&pool->calibration_ticks, __ATOMIC_RELAXED);
	double ns_per_tick = (double)span->ns_per_tick / 0x1p32;
	double cost_ns = (double)ticks * ns_per_tick / CALIBRATION_CALLS;
	char text[32];

	if (!ticks || ticks > UINT32_MAX)
		return 0;
	snprintf(text, sizeof(text), "%.1f ns", cost_ns);
	trace_writer_set_info(writer, INFO_CALL_COST, text);
	snprintf(text, sizeof(text), "%.1f MHz", 1000 / ns_per_tick);
	trace_writer_set_info(writer, INFO_TICK_RATE, text);
	return cost_ns;
}
