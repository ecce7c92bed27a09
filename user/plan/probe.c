/* Follows jumps out of single functions. */
#include "user/plan/probe.h"

/* A chain of tail calls is followed no further than this. */
#define MOST_PARTS_FOLLOWED 32

/* The slot that @jump goes through, itself or by a PLT entry; or 0. */
static uint64_t slot_of(const struct image *image, const struct instruction *jump)
{
	size_t size;
	const uint8_t *bytes;

	if (jump->operand != OPERAND_CODE)
		return jump->operand == OPERAND_MEMORY ? jump->target : 0;
	bytes = image_bytes(image, jump->target, &size);
	return bytes ? arch_plt_slot(bytes, size, jump->target) : 0;
}

/* With @through_slots it takes in the module's own exports, which it calls like any others. */
static void list_jumps_out(const struct module *module, const struct part *part,
			   const struct body *body, bool through_slots, address_list *targets)
{
	array_for_each(instruction, &body->instructions) {
		const struct instruction *jump = &instruction->is;
		struct dynamic_symbol symbol;
		uint64_t slot;

		if (!instruction_jumps(jump) ||
		    (jump->operand != OPERAND_MEMORY && !jumps_out_of(part, jump)))
			continue;
		slot = slot_of(module_image(module), jump);
		if (!slot)
			array_push(targets, jump->target);
		else if (through_slots &&
			 dynamic_symbol_in_slot(module_dynamic(module), slot, &symbol) &&
			 symbol.defined && symbol.type == STT_FUNC)
			array_push(targets, symbol.address);
	}
}

void probe_add_jump_targets(const struct module *module, part_list *parts)
{
	address_list targets = { 0 };
	struct body body = { 0 };

	array_for_each(part, parts) {
		body_read(&body, module_image(module), part);
		list_jumps_out(module, part, &body, false, &targets);
	}
	array_for_each(target, &targets)
		parts_add_one(module, parts, *target, 0);
	array_free(&targets);
	body_free(&body);
}

struct probe probe_function(const struct module *module, uint64_t address, uint64_t size)
{
	struct probe probe = { 0 };
	address_list targets = { 0 };
	part_list seen = { 0 };
	struct body body = { 0 };

	array_push(&targets, address);
	for (size_t i = 0; i < targets.count && seen.count < MOST_PARTS_FOLLOWED; i++) {
		const struct part *part;

		if (parts_find(&seen, targets.items[i]))
			continue;
		parts_add_one(module, &seen, targets.items[i], i ? 0 : size);
		part = parts_find(&seen, targets.items[i]);
		if (!part)
			continue;
		body_read(&body, module_image(module), part);
		list_jumps_out(module, part, &body, true, &targets);
		probe.reads_return_address |= body.reads_return_address;
		if (body.callers_read > probe.callers_read)
			probe.callers_read = body.callers_read;
	}
	array_free(&targets);
	array_free(&seen);
	body_free(&body);
	return probe;
}
