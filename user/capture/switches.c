/* Brings in the filter that a program's own switches need. */
#include "user/capture/switches.h"

bool switches_expect(struct roster *roster, struct catalog *catalog)
{
	struct lane_round *round = roster->round;

	if (!__atomic_load_n(&round->pool->header->switches_tracing, __ATOMIC_SEQ_CST))
		return false;
	trace_writer_set_info(roster->writer, INFO_FILTERED, "when recording");
	roster->filter = round->filter = catalog_expect_switches(catalog);
	array_for_each(lane, &roster->lanes)
		if ((*lane)->task && !(*lane)->finished && !(*lane)->task->filter)
			lane_refilter(*lane, round->filter);
	return true;
}
