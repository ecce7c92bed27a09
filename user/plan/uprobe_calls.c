/*
 * Probes calls where they are made: on the call itself, which the kernel emulates, and soon after
 * its return. That serves for libraries, and for functions whose own probes would be stepped.
 */
#include <string.h>

#include "user/plan/names.h"
#include "user/plan/pointer_calls.h"
#include "user/plan/uprobe_draft.h"

/* More would make attaching slow. */
#define MOST_CALLERS 16

static void note_way_in(struct uprobe_draft *draft, const struct part *part, size_t index,
			bool is_readable)
{
	const struct instruction *is = &draft->body.instructions.items[index].is;
	const struct part *callee = parts_find(&draft->code->parts, is->target);
	struct uprobe_part *about = callee ? draft_part(draft, callee) : NULL;

	if (!callee || callee->start != is->target || !about->is_traced)
		return;
	if (is->flow != FLOW_CALL || !is_readable || !draft_is_cheap(draft, is, false)) {
		about->has_other_ways_in = true;
		return;
	}
	about->callers += about->callers <= MOST_CALLERS;
	if (instruction_end(is) == part->end)
		return;
	about->has_other_ways_in |= !draft_find_spot(draft, index + 1, 0).instruction;
	about->has_shared_return |= (marks_at(&draft->code->marks, instruction_end(is)) &
				     (MARK_JUMPED_TO | MARK_PINNED)) != 0;
}

void draft_count_callers(struct uprobe_draft *draft)
{
	array_for_each(part, &draft->code->parts) {
		bool is_readable = draft_read(draft, part);

		/* A runtime of its own may find functions by tables that no relocation shows. */
		draft_part(draft, part)->has_other_ways_in |=
			!part->called || part->address_taken || part->tail_called || part->inner ||
			!draft->unit->allows_stubs || !ARCH_SHOWS_ADDRESSES ||
			(part->symbol && part->symbol->scope == SCOPE_EXPORTED);
		for (size_t index = 0; index < draft->body.instructions.count; index++) {
			const struct instruction *is = &draft->body.instructions.items[index].is;

			if (is->operand == OPERAND_CODE &&
			    (is->flow == FLOW_CALL || jumps_out_of(part, is)))
				note_way_in(draft, part, index, is_readable);
		}
	}
}

bool draft_callers_see_entries(const struct uprobe_draft *draft, const struct part *part)
{
	const struct uprobe_part *about = draft_part(draft, part);

	return about->callers && about->callers <= MOST_CALLERS && !about->has_other_ways_in;
}

/* A probe where paths meet would slow those down that make no call. */
bool draft_callers_see_returns(const struct uprobe_draft *draft, const struct part *part)
{
	return draft_callers_see_entries(draft, part) &&
	       !draft_part(draft, part)->has_shared_return && !part->reads_return_address;
}

static void declare_stack(struct uprobe_draft *draft, const struct instruction *call,
			  const char *name)
{
	struct uprobe_step step = { .kind = STEP_DECLARE_STACK,
				    .slot = -ARCH_RETURN_ADDRESS_BYTES };

	name += strspn(name, "_");
	if (!strcmp(name, "makecontext"))
		step.reading = READS_CONTEXT;
	else if (!strcmp(name, "sigaltstack"))
		step.reading = READS_SIGNAL_STACK;
	if (step.reading)
		draft_add(draft, call, step);
}

static void call_library(struct uprobe_draft *draft, const struct part *part, size_t index,
			 const struct import *import)
{
	const struct instruction *call = &draft->body.instructions.items[index].is;
	const char *name = draft_import_name(draft, import);
	struct uprobe_step step = { .kind = STEP_CALL,
				    .site = draft_call_site(draft, part, import),
				    .slot = -ARCH_RETURN_ADDRESS_BYTES,
				    .exit_unsure = draft->options->entries_only };
	bool returns = !step.exit_unsure && !import->never_returns;
	bool ends_at_once = returns && name_returns_twice(name);

	declare_stack(draft, call, name);
	if (ends_at_once)
		draft_add_arrival(draft, part, index + 1, STEP_LAND, 0);
	else if (returns && step.site)
		step.exit_unsure =
			!draft_add_arrival(draft, part, index + 1, STEP_RETURNED, step.site);
	if (step.site && !draft_add(draft, call, step))
		sites_skip_id(draft->sites, step.site, "some calls to it cannot take a uprobe");
	step.kind = STEP_CALL_ENDED;
	if (step.site && ends_at_once)
		draft_add(draft, call, step);
}

static void call_directly(struct uprobe_draft *draft, const struct part *part, size_t index)
{
	const struct instruction *call = &draft->body.instructions.items[index].is;
	const struct part *callee = parts_find(&draft->code->parts, call->target);
	struct uprobe_step step = { .kind = STEP_CALL, .slot = -ARCH_RETURN_ADDRESS_BYTES };
	const struct uprobe_part *about;

	if (!callee || callee->start != call->target)
		return;
	if (callee->symbol)
		declare_stack(draft, call, callee->symbol->name);
	if (callee->symbol && name_returns_twice(callee->symbol->name))
		draft_add_arrival(draft, part, index + 1, STEP_LAND, 0);
	about = draft_part(draft, callee);
	step.site = about->site;
	if (step.site)
		draft_add(draft, call, step);
	step.kind = STEP_CALL_ENDED;
	if (about->ends_at_once)
		draft_add(draft, call, step);
	if (about->ends_in_caller)
		draft_add_arrival(draft, part, index + 1, STEP_RETURNED, about->own_site);
}

static void note_loaded_pointer(struct uprobe_draft *draft, const struct part *part, size_t index)
{
	const struct instruction *load = &draft->body.instructions.items[index].is;
	const struct import *import = code_import_used(draft->code, load);
	uint32_t site = import ? draft_call_site(draft, part, import) : 0;
	size_t call = import ? pointer_paired_call(draft->code, &draft->body, index) : 0;

	if (call)
		call_library(draft, part, call, import);
	else if (site && pointer_fate(draft->code, part, &draft->body, index) != FATE_NOT_CALLED)
		sites_skip_id(draft->sites, site, "some calls to it go through a register");
}

void draft_add_calls(struct uprobe_draft *draft, const struct part *part)
{
	for (size_t index = 0; index < draft->body.instructions.count; index++) {
		const struct instruction *is = &draft->body.instructions.items[index].is;
		const struct import *import;

		if (draft->code->calls_without_plt && arch_loads_pointer(is))
			note_loaded_pointer(draft, part, index);
		if (is->flow != FLOW_CALL)
			continue;
		import = draft_import(draft, is);
		if (import)
			call_library(draft, part, index, import);
		else if (is->operand == OPERAND_CODE)
			call_directly(draft, part, index);
	}
}
