/* Names counters as uftrace does. */
#include "user/filter/readings.h"

#define NAMED(name)                        \
	name,                              \
	{                                  \
		"read:" name, "diff:" name \
	}

const struct reading_kind reading_kinds[TRIGGER_READS] = {
	[READ_STATM] = { NAMED("proc/statm"), "KB", 3, { "vmsize", "vmrss", "shared" } },
	[READ_PAGE_FAULTS] = { NAMED("page-fault"), NULL, 2, { "major", "minor" } },
	[READ_PMU_CYCLES] = { NAMED("pmu-cycle"), NULL, 2, { "cycles", "instructions" } },
	[READ_PMU_CACHE] = { NAMED("pmu-cache"), NULL, 2, { "refers", "misses" } },
	[READ_PMU_BRANCHES] = { NAMED("pmu-branch"), NULL, 2, { "branch", "misses" } },
};

struct value_shape reading_shape(enum trigger_read read, bool is_difference,
				 struct value_field fields[COUNTER_VALUE_LIMIT])
{
	const struct reading_kind *kind = &reading_kinds[read];

	for (uint32_t at = 0; at < kind->value_count; at++)
		fields[at] = (struct value_field){
			.name = kind->values[at],
			.text = kind->unit,
			.type = is_difference ? VALUE_DIFFERENCE : VALUE_UNSIGNED,
			.size = sizeof(uint64_t),
		};
	return (struct value_shape){ SHAPE_DETAILS, kind->value_count, fields };
}
