/* Surveys a whole module, or just the surroundings of a few functions. */
#include "user/plan/code.h"

#include "user/plan/sweep.h"

/* A chain of tail calls is followed no further than this. */
#define MOST_PARTS_FOLLOWED 32

static struct code *survey(struct code code)
{
	struct code *result = must_calloc(1, sizeof(*result));

	code.image = module_image(code.module);
	array_for_each(import, code.imports)
		code.is_instrumented |=
			import->role == IMPORT_MCOUNT || import->role == IMPORT_ENTRY_REPORT;
	if (code.parts.count) {
		code.marks.start = code.parts.items[0].start;
		code.marks.size = code.parts.items[code.parts.count - 1].end - code.marks.start;
	}
	code.marks.nibbles = must_calloc(code.marks.size / 2 + 1, 1);
	*result = code;
	sweep_code(result);
	return result;
}

struct code *code_survey(struct module *module, const import_list *imports)
{
	struct code code = { .module = module, .imports = imports, .is_whole = true };

	parts_list_all(module, &code.parts);
	return survey(code);
}

/* Appends where @body jumps to outside its part, but for PLT entries. */
static void list_jumps_out(const struct image *image, const struct part *part,
			   const struct body *body, address_list *targets)
{
	array_for_each(instruction, &body->instructions) {
		uint64_t target = instruction->is.target;
		const uint8_t *bytes;
		size_t size;

		if (!jumps_out_of(part, &instruction->is))
			continue;
		bytes = image_bytes(image, target, &size);
		if (bytes && !arch_plt_slot(bytes, size, target))
			array_push(targets, target);
	}
}

struct code *code_survey_parts(struct module *module, const import_list *imports, part_list *parts)
{
	address_list targets = { 0 };
	struct body body = { 0 };

	array_for_each(part, parts) {
		body_read(&body, module_image(module), part);
		list_jumps_out(module_image(module), part, &body, &targets);
	}
	array_for_each(target, &targets)
		parts_add_one(module, parts, *target, 0);
	array_free(&targets);
	body_free(&body);
	return survey((struct code){ .module = module, .imports = imports, .parts = *parts });
}

void code_destroy(struct code *code)
{
	if (!code)
		return;
	array_free(&code->parts);
	array_free(&code->jumps_back);
	free(code->marks.nibbles);
	free(code);
}

const struct import *code_import_used(const struct code *code,
				      const struct instruction *instruction)
{
	if (instruction->operand != OPERAND_MEMORY ||
	    (instruction->flow != FLOW_CALL && instruction->flow != FLOW_JUMP &&
	     !arch_loads_pointer(instruction)))
		return NULL;
	return imports_find(code->imports, instruction->target);
}

enum import_role code_hook_called(const struct code *code, const struct instruction *instruction)
{
	const struct import *import;

	if (!code->is_instrumented || instruction->flow != FLOW_CALL)
		return IMPORT_ORDINARY;
	import = instruction->operand == OPERAND_CODE ?
			 imports_find_by_plt(code->imports, code->image, instruction->target) :
			 code_import_used(code, instruction);
	return import && import->role != IMPORT_IGNORED ? import->role : IMPORT_ORDINARY;
}

bool code_reads_return_address(const struct module *module, uint64_t address, uint64_t size)
{
	address_list targets = { 0 };
	part_list seen = { 0 };
	struct body body = { 0 };

	array_push(&targets, address);
	for (size_t i = 0;
	     i < targets.count && seen.count < MOST_PARTS_FOLLOWED && !body.reads_return_address;
	     i++) {
		const struct part *part;

		if (parts_find(&seen, targets.items[i]))
			continue;
		parts_add_one(module, &seen, targets.items[i], i ? 0 : size);
		part = parts_find(&seen, targets.items[i]);
		if (!part)
			continue;
		body_read(&body, module_image(module), part);
		list_jumps_out(module_image(module), part, &body, &targets);
	}
	array_free(&targets);
	array_free(&seen);
	body_free(&body);
	return body.reads_return_address;
}
