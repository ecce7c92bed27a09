/* Inside the planner: a uprobe plan while it is made. */
#pragma once

#include "user/plan/unit.h"
#include "user/plan/uprobes.h"

/* Which of the ways out of a part need probes. */
enum uprobe_need {
	NEEDS_NOTHING,
	NEEDS_TAIL_CALLS, /* a uretprobe or its callers see the end */
	NEEDS_EXITS,
};

struct uprobe_part {
	uint32_t own_site; /* if it is traced */
	uint32_t site; /* if its callers probe its entry */
	uint8_t need;
	uint8_t height; /* for uprobe_return_is_safe */
	bool is_traced : 1;

	/* What draft_count_callers found. */
	uint8_t callers;
	bool has_other_ways_in : 1;
	bool has_shared_return : 1; /* other paths lead to where a call of it returns */

	/* What its callers do. */
	bool ends_at_once : 1;
	bool ends_in_caller : 1;
};

struct uprobe_draft {
	const struct unit *unit;
	const struct plan_options *options;
	const struct call_hook *call_hooks; /* NULL if library calls are patched instead */
	struct sites *sites;
	struct code *code;
	struct uprobe_plan *plan;
	struct uprobe_part *parts; /* one for each of the code's */
	ARRAY(const struct part *) unvisited; /* their needs have grown */
	struct body body;
};

static inline struct uprobe_part *draft_part(const struct uprobe_draft *draft,
					     const struct part *part)
{
	return &draft->parts[part - draft->code->parts.items];
}

/* Plans all that @unit traces. */
struct uprobe_plan *uprobe_plan_unit(struct unit *unit, const struct plan_options *options,
				     struct sites *sites, const struct call_hook *call_hooks);

/* Plans @unpatched around the patches in @code, or skips them. NULL if none can be probed. */
struct uprobe_plan *uprobe_plan_unpatched(const struct unit *unit,
					  const struct plan_options *options, struct sites *sites,
					  struct code *code, const unpatched_list *unpatched);

/* uprobe_spots.c: instructions, all in the draft's body. */

/* Whether its instructions are surely that, and not data. */
bool part_is_readable(const struct part *part);

/* Reads its body, and tells the same. */
bool draft_read(struct uprobe_draft *draft, const struct part *part);

bool draft_is_cheap(const struct uprobe_draft *draft, const struct instruction *instruction,
		    bool is_first);

/* Returns false if @instruction cannot be probed. */
bool draft_add(struct uprobe_draft *draft, const struct instruction *instruction,
	       struct uprobe_step step);

struct uprobe_spot {
	const struct instruction *instruction; /* NULL if there is none */
	int32_t pushed_bytes; /* since the one that was asked for */
	bool is_disturbed; /* a register may have changed since */
};

enum spot_rule {
	SPOT_ENTRY = 1 << 0, /* of a function */
	SPOT_NO_PUSH = 1 << 1,
	SPOT_RETURN_IS_FREE = 1 << 2, /* it has a probe anyway */
	SPOT_PAST_JOINS = 1 << 3, /* if need be, one that other paths reach too */
};

/* The cheapest instruction that runs whenever, and only when, the one at @index has just run. */
struct uprobe_spot draft_find_spot(const struct uprobe_draft *draft, size_t index,
				   unsigned int rules);

/* Adds a step for the moment when @part goes on at @index, after a call of @site or 0. Returns
 * false if no instruction there can be probed. */
bool draft_add_arrival(struct uprobe_draft *draft, const struct part *part, size_t index,
		       enum uprobe_step_kind kind, uint32_t site);

/* The import that @instruction calls or jumps to, by its slot or its PLT entry; or NULL. */
const struct import *draft_import(const struct uprobe_draft *draft,
				  const struct instruction *instruction);
const char *draft_import_name(const struct uprobe_draft *draft, const struct import *import);

/* The site of calls to @import from @part, or 0 if they are not traced. */
uint32_t draft_call_site(const struct uprobe_draft *draft, const struct part *part,
			 const struct import *import);

/* uprobe_exits.c */

void draft_need(struct uprobe_draft *draft, const struct part *part, enum uprobe_need need);

/* Probes the ways out of @part, whose body is read. Returns false if one cannot be. */
bool draft_add_exits(struct uprobe_draft *draft, const struct part *part);

/* uprobe_calls.c */

/* Reads all of the code, for the next two. */
void draft_count_callers(struct uprobe_draft *draft);

/* Whether probes in a few callers would see every entry of @part; and every return too. */
bool draft_callers_see_entries(const struct uprobe_draft *draft, const struct part *part);
bool draft_callers_see_returns(const struct uprobe_draft *draft, const struct part *part);

/* Probes the calls that @part makes, where they matter. Its body is read. */
void draft_add_calls(struct uprobe_draft *draft, const struct part *part);

/* uprobe_safety.c */

/* Whether nothing in the module's names rules uretprobes out. */
bool uprobe_module_bears_return_probes(const struct uprobe_draft *draft);

/* Whether nothing can see or bypass a uretprobe on @part. It reads other bodies. */
bool uprobe_return_is_safe(struct uprobe_draft *draft, const struct part *part);
