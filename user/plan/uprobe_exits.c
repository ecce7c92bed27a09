/* Probes the ways out of a part: its returns, and its jumps to other functions. */
#include "user/plan/names.h"
#include "user/plan/uprobe_draft.h"

void draft_need(struct uprobe_draft *draft, const struct part *part, enum uprobe_need need)
{
	if (draft_part(draft, part)->need >= need)
		return;
	draft_part(draft, part)->need = need;
	array_push(&draft->unvisited, part);
}

static bool add(struct uprobe_draft *draft, const struct instruction *instruction,
		enum uprobe_step_kind kind)
{
	return draft_add(draft, instruction,
			 (struct uprobe_step){ .kind = kind, .slot = ARCH_ENTRY_SLOT });
}

static bool leave(struct uprobe_draft *draft, const struct part *part,
		  const struct instruction *instruction)
{
	/* At a jump, its result is not there yet. */
	struct uprobe_step step = { .kind = STEP_LEAVE,
				    .slot = ARCH_ENTRY_SLOT,
				    .site = instruction->flow == FLOW_RETURN ?
						    draft_part(draft, part)->own_site :
						    0 };

	return draft_part(draft, part)->need < NEEDS_EXITS || draft_add(draft, instruction, step);
}

/* Of a return that takes no probe. The ways that lead there are probed in its place. */
static bool is_hidden_return(const struct uprobe_draft *draft, uint64_t address)
{
	struct instruction found;
	const uint8_t *bytes;
	size_t size;

	if (!ARCH_HAS_HIDDEN_RETURNS)
		return false;
	bytes = image_bytes(draft->code->image, address, &size);
	return bytes && arch_decode(bytes, size, address, &found) && found.flow == FLOW_RETURN &&
	       arch_uprobe_cost(&found, false) == UPROBE_IMPOSSIBLE;
}

static bool leave_early(struct uprobe_draft *draft, const struct part *part,
			const struct instruction *last, int32_t pushed_bytes)
{
	return draft_add(draft, last,
			 (struct uprobe_step){ .kind = STEP_LEAVE,
					       .slot = ARCH_ENTRY_SLOT - pushed_bytes,
					       .site = draft_part(draft, part)->own_site,
					       .is_disturbed = !arch_keeps_result(last) });
}

/* Jumps to it are exits of their own. */
static bool leave_before(struct uprobe_draft *draft, const struct part *part,
			 const struct body_instruction *hidden)
{
	const struct instruction *last = &hidden[-1].is;
	int32_t pushed_bytes = 0;

	if (hidden == draft->body.instructions.items ||
	    marks_at(&draft->code->marks, hidden->is.address) & MARK_PINNED)
		return false;
	if (!instruction_falls_through(last) || last->flow == FLOW_CALL)
		return true;
	return (last->flow == FLOW_LANDING || arch_uprobe_may_pass(last, true, &pushed_bytes)) &&
	       leave_early(draft, part, last, pushed_bytes);
}

/* Unless the callers see the end, the function ends at the jump, and the library's call unseen. */
static bool jump_to_library(struct uprobe_draft *draft, const struct part *part,
			    const struct instruction *jump, const struct import *import)
{
	struct uprobe_part *about = draft_part(draft, part);
	struct uprobe_step call = { .kind = STEP_TAIL_CALL,
				    .slot = ARCH_ENTRY_SLOT,
				    .site = draft_call_site(draft, part, import),
				    .exit_unsure = true };
	bool is_open = about->need == NEEDS_EXITS;
	bool is_seen_by_callers =
		is_open && about->is_traced && draft->call_hooks && !about->has_other_ways_in;

	about->ends_in_caller |= is_seen_by_callers || (is_open && call.site);
	if (call.site)
		draft_add(draft, jump, call);
	return is_seen_by_callers || leave(draft, part, jump);
}

/* The call goes on in @to, which is no other traced call. */
static bool go_on_in(struct uprobe_draft *draft, const struct part *part,
		     const struct instruction *jump, const struct part *to)
{
	bool is_patched = draft->plan->fills_in && to->kind == PART_FUNCTION;
	bool is_thunk = to->symbol && name_is_toolchain_code(to->symbol->name); /* a retpoline */

	if (!part_is_readable(to) || is_patched || is_thunk)
		return leave(draft, part, jump);
	draft_need(draft, to, draft_part(draft, part)->need);
	array_push(&draft->plan->handovers, (struct uprobe_handover){ part->start, to->start });
	return true;
}

static bool jump_directly(struct uprobe_draft *draft, const struct part *part,
			  const struct body_instruction *jump, uint64_t target)
{
	const struct part *to = parts_find(&draft->code->parts, target);
	bool is_start = to && to->start == target;

	if (to == part && !jump->is.recurses)
		return !is_start || !draft_part(draft, part)->is_traced ||
		       draft_part(draft, part)->site || add(draft, &jump->is, STEP_LOOP);
	/* Compilers send paths that cannot happen to the function's end. */
	if (jump->in_frame && (!to || target == part->end) && (!to || to->kind != PART_FRAGMENT))
		return true;
	if (!to)
		return leave(draft, part, &jump->is);
	if (is_start && draft_part(draft, to)->is_traced)
		return draft_add(draft, &jump->is,
				 (struct uprobe_step){ .kind = STEP_TAIL,
						       .slot = ARCH_ENTRY_SLOT,
						       .target = target });
	if (jump->in_frame && draft->plan->fills_in && to->kind == PART_FUNCTION)
		return true;
	return go_on_in(draft, part, &jump->is, to);
}

static bool jump_indirectly(struct uprobe_draft *draft, const struct body_instruction *jump)
{
	return jump->in_frame || arch_is_switch(&jump->is) ||
	       draft_add(draft, &jump->is,
			 (struct uprobe_step){ .kind = STEP_JUMP,
					       .slot = ARCH_ENTRY_SLOT,
					       .reading = READS_JUMP,
					       .jump = arch_jump_operand(&jump->is) });
}

static bool add_exit(struct uprobe_draft *draft, const struct part *part,
		     const struct body_instruction *instruction)
{
	const struct instruction *is = &instruction->is;
	const struct import *import;

	if (is->flow == FLOW_RETURN)
		return leave(draft, part, is) || (is_hidden_return(draft, is->address) &&
						  leave_before(draft, part, instruction));
	if (!instruction_jumps(is))
		return true;
	import = draft_import(draft, is);
	if (import)
		return jump_to_library(draft, part, is, import);
	if (is->operand == OPERAND_CODE && draft_part(draft, part)->need == NEEDS_EXITS &&
	    is_hidden_return(draft, is->target))
		return leave_early(draft, part, is, 0);
	if (is->operand == OPERAND_CODE)
		return jump_directly(draft, part, instruction, is->target);
	return jump_indirectly(draft, instruction);
}

/* Hand-written code may run on into the next function. */
static bool fall_out(struct uprobe_draft *draft, const struct part *part)
{
	const struct body_instruction *last = NULL;

	array_for_each(instruction, &draft->body.instructions)
		if (instruction->is.flow != FLOW_FILLER)
			last = instruction;
	if (!last || last->in_frame || last->is.flow > FLOW_LANDING)
		return true;
	for (const struct part *next = part + 1;
	     next < draft->code->parts.items + draft->code->parts.count; next++)
		if (next->kind != PART_GAP)
			return jump_directly(draft, part, last, next->start);
	return true;
}

bool draft_add_exits(struct uprobe_draft *draft, const struct part *part)
{
	address_list pads = { 0 };
	bool all_seen = fall_out(draft, part);

	array_for_each(instruction, &draft->body.instructions)
		all_seen &= add_exit(draft, part, instruction);
	if (!part->inner && !draft->plan->fills_in)
		unwind_read_landing_pads(draft->code->image, &draft->body.unwind, &pads);
	array_for_each(pad, &pads) {
		ssize_t index = body_find(&draft->body, *pad);

		if (index >= 0)
			draft_add_arrival(draft, part, (size_t)index, STEP_LAND, 0);
	}
	array_free(&pads);
	return all_seen;
}
