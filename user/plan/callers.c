/*
 * A function that reads its callers' return addresses takes their stubs away, and with those their
 * exits. Callers that are known can do without a stub from the start, and keep exact times.
 */
#include "user/plan/sweep.h"

/* Each level takes a pass over all of the code. */
#define MOST_LEVELS 4

/* Returns whether a part further up is now affected too. */
static bool mark_if_caller(struct code *code, const struct body *body, struct part *part,
			   uint8_t *reach)
{
	uint8_t *own_reach = &reach[part - code->parts.items];
	uint8_t before = *own_reach;

	array_for_each(instruction, &body->instructions) {
		bool calls = instruction->is.flow == FLOW_CALL;
		const struct part *callee;
		int levels;

		if (calls ? instruction->is.operand != OPERAND_CODE :
			    !jumps_out_of(part, &instruction->is))
			continue;
		callee = parts_find(&code->parts, instruction->is.target);
		levels = callee ? reach[callee - code->parts.items] : 0;
		part->reads_return_address |= calls && levels;
		if (levels - calls > *own_reach)
			*own_reach = levels - calls;
	}
	return *own_reach > before;
}

void sweep_mark_callers(struct code *code)
{
	uint8_t *reach = must_calloc(code->parts.count, 1);
	struct body body = { 0 };
	bool spreads = false;

	array_for_each(part, &code->parts) {
		if (part->kind == PART_FUNCTION && part->callers_read) {
			reach[part - code->parts.items] = part->callers_read;
			spreads = true;
		}
	}
	for (int level = 0; spreads && level < MOST_LEVELS; level++) {
		spreads = false;
		array_for_each(part, &code->parts) {
			if (part->kind != PART_FUNCTION)
				continue;
			body_read(&body, code->image, part);
			spreads |= mark_if_caller(code, &body, part, reach);
		}
	}
	body_free(&body);
	free(reach);
}
