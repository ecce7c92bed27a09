/* Reads each instruction of a stretch of parts, and notes where it leads and what it refers to. */
#include "user/plan/sweep_parts.h"

#include "user/plan/pointer_calls.h"

#define LONG_GAP_BYTES 512

static bool read_table_entry(const struct code *code, const struct instruction *reference,
			     uint64_t index, uint64_t *target)
{
	uint64_t table = reference->target;
	int32_t distance;

	if (reference->operand == OPERAND_CONSTANT)
		return image_read(code->image, table + index * sizeof(*target), target,
				  sizeof(*target));
	if (!image_read(code->image, table + index * sizeof(distance), &distance, sizeof(distance)))
		return false;
	*target = table + distance;
	return true;
}

/*
 * Takes whatever @reference points to for a jump table, for as long as its entries lead into @part
 * or into a part that may be its cold half.
 */
static void scan_jump_table(struct sweep *sweep, struct part *part,
			    const struct instruction *reference)
{
	struct code *code = sweep->code;
	size_t edges_before = sweep->edges.count;
	bool leads_inside = false;
	uint64_t target;

	for (uint64_t i = 0; read_table_entry(code, reference, i, &target); i++) {
		const struct part *other;

		if (target == part->start || target == part->end)
			continue;
		if (target > part->start && target < part->end) {
			if (body_find(&sweep->body, target) < 0)
				break;
			marks_add_shared(&code->marks, target, MARK_PINNED);
			leads_inside = true;
			continue;
		}
		other = target - code->marks.start < code->marks.size ?
				parts_find(&code->parts, target) :
				NULL;
		if (!other || !(unwind_follows(part, other) || unwind_follows(other, part) ||
				part_is_named_cold(other) || part_is_named_cold(part)))
			break;
		if (target != other->start)
			marks_add_shared(&code->marks, target, MARK_PINNED);
		else
			array_push(&sweep->edges,
				   (struct edge){ part, target, .kind = EDGE_TABLE });
	}
	if (!leads_inside)
		sweep->edges.count = edges_before;
	part->has_jump_table |= leads_inside;
}

static void note_transfer(struct sweep *sweep, struct part *part,
			  const struct body_instruction *instruction)
{
	const struct instruction *is = &instruction->is;
	struct edge edge = { part,
			     is->target,
			     is->flow == FLOW_JUMP ? EDGE_JUMP : EDGE_BRANCH,
			     instruction->in_frame,
			     sweep->body.frame_is_inferred,
			     is->is_short ? 0 : is->address };

	if (is->flow == FLOW_CALL) {
		marks_add_shared(&sweep->code->marks, is->target, MARK_JUMPED_TO);
		array_push(&sweep->call_targets, is->target);
	} else if (jumps_out_of(part, is)) {
		/* Compilers send paths that cannot happen to the function's end. */
		if (is->target == part->end && instruction->in_frame)
			edge.kind = EDGE_FALL;
		part->can_leave |= !instruction->in_frame;
		array_push(&sweep->edges, edge);
	} else if (is->target == part->start) {
		part->loops_to_start = true;
	} else {
		marks_add_shared(&sweep->code->marks, is->target, MARK_JUMPED_TO);
	}
}

static void note_reference(struct sweep *sweep, struct part *part, const struct instruction *is)
{
	struct code *code = sweep->code;
	const struct import *import = code_import_used(code, is);

	if (is->operand == OPERAND_CONSTANT && !image_is_fixed(code->image))
		return;
	part->refers_to_itself |= is->target > part->start && is->target < part->end;
	if (is->operand != OPERAND_MEMORY) {
		marks_add_shared(&code->marks, is->target, MARK_PINNED);
		if (part->kind != PART_GAP && is->target - code->marks.start >= code->marks.size)
			scan_jump_table(sweep, part, is);
	} else if (import) {
		part->uses_imports = true;
		part->reports_itself |=
			import->role == IMPORT_ENTRY_REPORT; /* perhaps by a register */
		sweep->calls_without_plt |=
			is->flow == FLOW_CALL && import->role == IMPORT_ORDINARY;
	} else if (part->kind != PART_GAP && is->target - code->marks.start < code->marks.size) {
		take_bytes(&code->marks, is->target);
	}
}

/* The marks are not complete yet, so it may find a pair too many, but misses none. */
static bool has_paired_call(const struct code *code, const struct body *body)
{
	for (size_t at = 0; !ARCH_CALLS_THROUGH_MEMORY && at < body->instructions.count; at++) {
		const struct import *import =
			code_import_used(code, &body->instructions.items[at].is);

		if (import && import->role == IMPORT_ORDINARY &&
		    pointer_paired_call(code, body, at))
			return true;
	}
	return false;
}

/* One that was stripped of its name may lie anywhere in a gap. */
static void note_retpoline(struct sweep *sweep, const struct part *part, struct instruction call)
{
	if (call.operand == OPERAND_CODE && call.target > call.address && call.target < part->end &&
	    arch_skip_retpoline(call.bytes, part->end - call.address, &call))
		sweep->has_retpolines = sweep->calls_without_plt = true;
}

static void pin_all_within(struct sweep *sweep, struct part *part)
{
	array_for_each(instruction, &sweep->body.instructions)
		if (instruction->is.address != part->start && part->kind != PART_GAP)
			marks_add_shared(&sweep->code->marks, instruction->is.address, MARK_PINNED);
	part->has_jump_table = true;
}

static void note_instruction(struct sweep *sweep, struct part *part,
			     const struct body_instruction *instruction)
{
	const struct instruction *is = &instruction->is;

	if (is->operand == OPERAND_CODE)
		note_transfer(sweep, part, instruction);
	else if (is->operand != OPERAND_NONE)
		note_reference(sweep, part, is);

	if (is->flow == FLOW_CALL) {
		enum import_role role = code_hook_called(sweep->code, is);

		note_retpoline(sweep, part, *is);
		part->calls_without_frame |= !ARCH_ENTRY_FRAME.offset && !instruction->in_frame;
		part->calls_mcount |= role == IMPORT_MCOUNT;
		part->reports_itself |= role == IMPORT_ENTRY_REPORT;
	} else if (is->flow == FLOW_RETURN) {
		part->can_leave = true;
	} else if (is->dispatches) {
		pin_all_within(sweep, part);
	} else if (is->flow == FLOW_JUMP && is->operand != OPERAND_CODE) {
		part->can_leave |= !instruction->in_frame;
	}
}

static void note_padding(struct sweep *sweep, const struct instruction *filler)
{
	size_t count = sweep->paddings.count;

	if (count && sweep->paddings.items[count - 1].end == filler->address)
		sweep->paddings.items[count - 1].end = instruction_end(filler);
	else
		array_push(&sweep->paddings,
			   (struct padding){ filler->address, instruction_end(filler) });
}

/* Filler is dead after an instruction that does not go on, until something jumps into it. */
static void find_padding(struct sweep *sweep, struct part *part)
{
	bool is_gap = part->kind == PART_GAP;
	bool trusted = is_gap || (!part->undecodable && !part->refers_to_itself);
	bool dead = is_gap && sweep->swept_to == part->start && !sweep->fall.from;
	uint64_t expected = part->start;
	const struct body_instruction *last = NULL;

	array_for_each(instruction, &sweep->body.instructions) {
		trusted &= instruction->is.address == expected;
		expected = instruction_end(&instruction->is);
		if (instruction->is.flow != FLOW_FILLER) {
			dead = !instruction_falls_through(&instruction->is);
			trusted &= !is_gap;
			last = instruction;
		} else if (dead && trusted) {
			note_padding(sweep, &instruction->is);
		}
	}
	/* A compiler's call at the very end does not return. */
	if (last && (dead || (last->is.flow == FLOW_CALL && last->in_frame)))
		sweep->fall.from = NULL;
	else if (last || !is_gap)
		sweep->fall = (struct edge){ .from = part,
					     .kind = EDGE_FALL,
					     .in_frame = last && last->in_frame && !is_gap,
					     .frame_is_inferred = sweep->body.frame_is_inferred };
}

/* A call to its own middle, to replace the return address that this pushes. */
static bool is_retpoline(const struct part *part, const struct instruction *first)
{
	return first->flow == FLOW_CALL && first->operand == OPERAND_CODE &&
	       first->target > instruction_end(first) && first->target < part->end;
}

/* Whether a gap is more than the start-up files' few helpers, and is neither data nor a PLT. */
static bool hides_functions(const struct part *gap, const struct body *body)
{
	if (gap->calls_mcount)
		return true;
	if (gap->end - gap->start < LONG_GAP_BYTES * (1 + body->undecodable_bytes))
		return false;
	array_for_each(instruction, &body->instructions)
		if (instruction->is.flow == FLOW_RETURN)
			return true;
	return false;
}

void sweep_fall_into(struct sweep *sweep, const struct part *part)
{
	if (sweep->fall.from && part->kind != PART_GAP && sweep->swept_to == part->start) {
		sweep->fall.to = part->start;
		array_push(&sweep->edges, sweep->fall);
	}
}

static void sweep_part(struct sweep *sweep, struct part *part)
{
	struct body *body = &sweep->body;
	bool retpoline;

	sweep_fall_into(sweep, part);
	if (part->kind == PART_DATA)
		return;
	body_read(body, sweep->code->image, part);
	array_for_each(instruction, &body->instructions)
		note_instruction(sweep, part, instruction);
	if (part->uses_imports && !sweep->calls_without_plt)
		sweep->calls_without_plt = has_paired_call(sweep->code, body);
	if (!part->inner)
		unwind_read_landing_pads(sweep->code->image, &body->unwind, &sweep->landing_pads);

	part->undecodable = body->undecodable_bytes || !body->instructions.count;
	part->hides_functions = part->kind == PART_GAP && hides_functions(part, body);
	part->reads_return_address = body->reads_return_address &&
				     !(body->reads_only_for_first_call && part->calls_mcount);
	part->reads_return_address |= part->calls_without_frame;
	part->callers_read = body->callers_read;
	retpoline = body->instructions.count && is_retpoline(part, &body->instructions.items->is);
	sweep->has_retpolines |= retpoline;
	sweep->calls_without_plt |= retpoline;
	if (part->kind == PART_FUNCTION && (!body->starts_like_function || retpoline))
		part->kind = PART_FRAGMENT;
	find_padding(sweep, part);
	sweep->swept_to = part->end;
}

void sweep_stretch(struct sweep *sweep)
{
	for (struct part *part = sweep->first; part < sweep->end; part++) {
		code_pass(sweep->code, part);
		sweep_part(sweep, part);
	}
	body_free(&sweep->body);
}
