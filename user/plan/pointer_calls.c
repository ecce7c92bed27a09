/* Follows a register along every path through a function. */
#include "user/plan/pointer_calls.h"

#define MOST_COPIES 2

struct search {
	const struct body *body;
	bool *seen;
	ARRAY(size_t) pending;
};

static void visit(struct search *search, ssize_t index)
{
	if (index < 0 || (size_t)index >= search->body->instructions.count || search->seen[index])
		return;
	search->seen[index] = true;
	array_push(&search->pending, index);
}

/* Only an exception leads to a landing pad, so whatever seems to go on there does not. */
static void shut_landing_pads(struct search *search, const struct image *image)
{
	address_list pads = { 0 };

	unwind_read_landing_pads(image, &search->body->unwind, &pads);
	array_for_each(pad, &pads) {
		ssize_t index = body_find(search->body, *pad);

		if (index >= 0)
			search->seen[index] = true;
	}
	array_free(&pads);
}

static void visit_table_targets(struct search *search, const struct marks *marks)
{
	for (size_t i = 1; i < search->body->instructions.count; i++)
		if (marks_at(marks, search->body->instructions.items[i].is.address) & MARK_PINNED)
			visit(search, (ssize_t)i);
}

/* After a call that does not return comes other code, which has other things in its registers. */
static bool goes_on(const struct code *code, const struct instruction *instruction)
{
	const struct import *import = code_import_used(code, instruction);
	uint64_t target = instruction->target;
	const struct part *callee;

	if (instruction->flow != FLOW_CALL)
		return instruction_falls_through(instruction);
	if (import)
		return !import->never_returns;
	if (instruction->operand == OPERAND_MEMORY)
		target = dynamic_own_pointer(module_dynamic(code->module), target);
	callee = parts_find(&code->parts, target);
	return !callee || callee->kind != PART_FUNCTION || callee->can_leave;
}

static bool has_indirect_transfer(const struct body *body)
{
	array_for_each(instruction, &body->instructions)
		if (instruction->is.operand == OPERAND_NONE &&
		    (instruction->is.flow == FLOW_CALL || instruction->is.flow == FLOW_JUMP))
			return true;
	return false;
}

static struct instruction without_retpoline(const struct code *code, struct instruction instruction)
{
	size_t size;
	const uint8_t *bytes;

	if (!code->has_retpolines || instruction.operand != OPERAND_CODE ||
	    instruction.flow == FLOW_BRANCH)
		return instruction;
	bytes = image_bytes(code->image, instruction.target, &size);
	if (bytes)
		arch_skip_retpoline(bytes, size, &instruction);
	return instruction;
}

/* All that becomes of the register that @load fills at @from, and of up to @copies in a row. */
static unsigned int follow(const struct code *code, const struct part *part,
			   const struct body *body, size_t from, const struct instruction *load,
			   int copies)
{
	const struct body_instruction *instructions = body->instructions.items;
	struct search search = { .body = body };
	unsigned int uses = 0;

	search.seen = must_calloc(body->instructions.count, sizeof(bool));
	shut_landing_pads(&search, code->image);
	visit(&search, (ssize_t)from + 1);
	while (search.pending.count) {
		size_t index = search.pending.items[--search.pending.count];
		const struct instruction *next = &instructions[index].is;
		struct instruction effect = without_retpoline(code, *next);
		unsigned int use = arch_pointer_use(load, &effect);
		struct instruction copy;
		bool is_table_jump = next->flow == FLOW_JUMP && next->operand != OPERAND_CODE &&
				     part->has_jump_table;

		if (use & POINTER_ESCAPES && copies && arch_copies_pointer(next, &copy)) {
			uses |= follow(code, part, body, index, &copy, copies - 1);
			use = 0;
		}
		uses |= use;
		if (use & (POINTER_LOST | POINTER_ESCAPES))
			continue;
		if (goes_on(code, next))
			visit(&search, (ssize_t)index + 1);
		if (is_table_jump)
			visit_table_targets(&search, &code->marks);
		else if (instruction_jumps(next) && next->operand == OPERAND_CODE &&
			 !jumps_out_of(part, next))
			visit(&search, body_find(body, next->target));
		else if (instruction_jumps(next))
			uses |= POINTER_ESCAPES;
	}
	free(search.seen);
	array_free(&search.pending);
	return uses;
}

enum pointer_fate pointer_fate(const struct code *code, const struct part *part,
			       const struct body *body, size_t load)
{
	unsigned int uses;

	if (part->undecodable || !(code->has_retpolines || has_indirect_transfer(body)))
		return FATE_NOT_CALLED;
	uses = follow(code, part, body, load, &body->instructions.items[load].is, MOST_COPIES);
	if (!(uses & POINTER_CALLED))
		return FATE_NOT_CALLED;
	return uses & POINTER_ESCAPES ? FATE_CALLED_AND_SEEN : FATE_ONLY_CALLED;
}

size_t pointer_paired_call(const struct code *code, const struct body *body, size_t load)
{
	const struct body_instruction *all = body->instructions.items;

	if (!arch_loads_pointer(&all[load].is) || ARCH_CALLS_THROUGH_MEMORY)
		return 0;
	for (size_t at = load + 1; at < body->instructions.count; at++) {
		unsigned int use = arch_pointer_use(&all[load].is, &all[at].is);

		if (marks_at(&code->marks, all[at].is.address) & (MARK_JUMPED_TO | MARK_PINNED))
			break;
		if (use || all[at].is.flow != FLOW_NEXT)
			return all[at].is.flow == FLOW_CALL &&
					       use == (POINTER_CALLED | POINTER_LOST) ?
				       at :
				       0;
	}
	return 0;
}
