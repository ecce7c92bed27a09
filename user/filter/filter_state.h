/* Inside the filter: what filter.c works out from the options, for its tasks to run on. */
#pragma once

#include "user/filter/filter.h"
#include "user/filter/ledger.h"
#include "user/filter/switches.h"

#define FUNCTION_PAGE_BITS 12

/* One for each bit above a function's number, where a call carries which of them hold. */
#define CONDITION_LIMIT 8
#define CONDITION_SHIFT 24
_Static_assert(TRACE_NUMBER_LIMIT == 1 << CONDITION_SHIFT, "a function fits below them");

/* Every rule that fits a function, in order. */
struct function_rules {
	ARRAY(const struct filter_rule *) rules;
	struct trigger always;
	char *snapshot_reason; /* NULL unless it may trigger one */
	bool has_conditions;
	bool may_be_slow; /* --slow names it, with or without a condition */
};

struct filter_function {
	struct function_rules *rules; /* NULL if there are none */
	uint32_t size;
	uint32_t flags; /* the trace's */
	bool hidden;
};

/* How much can be said of a function's calls without a look at the rules, the most first. */
enum function_class {
	CLASS_SHOWN, /* wherever its caller lets it be */
	CLASS_NO_RULES,
	CLASS_RULED, /* a bit of its own, for a struct skim_rule */
};

struct filter {
	const struct filter_options *options;
	uint32_t flags; /* of all rules */
	uint32_t program_flags; /* those of them that stand for include/weft.h */
	bool has_conditions;
	bool lacked_argument;
	uint32_t levels;
	uint64_t least_time_ns; /* of -t and time=; no quicker call is shown */
	struct switches switches;
	snapshot_fn *take_snapshot; /* NULL when reading */
	void *snapshot_context;
	struct ledger ledger;
	atomic_size_t slow_tasks;
	bool has_coroutines;

	/* Pages never move, since tasks read them while they grow. */
	uint8_t *classes; /* of each function; never moves, and its unused pages cost nothing */
	uint32_t function_count;
	uint32_t shape_count;
	struct filter_function *functions[TRACE_NUMBER_LIMIT >> FUNCTION_PAGE_BITS];
	struct value_shape *shapes[TRACE_NUMBER_LIMIT >> FUNCTION_PAGE_BITS];
};

#define PAGED(pages, number) \
	(&(pages)[(number) >> FUNCTION_PAGE_BITS][(number) & ((1 << FUNCTION_PAGE_BITS) - 1)])

/* @events are a push and its values. Returns a bit for each of its conditions that holds. */
uint32_t conditions_met(struct filter *filter, const struct event *events, size_t count);

/* The trigger of a call for which the conditions in @met hold. */
struct trigger conditional_trigger(const struct function_rules *rules, uint32_t met);
