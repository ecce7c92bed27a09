/* Surveys a whole module, or just its PLT, or the surroundings of a few functions. */
#include "user/plan/code.h"

#include "user/plan/probe.h"
#include "user/plan/sweep.h"

#define PARTS_IN_MEMORY 16384
#define GAPS_IN_MEMORY 128

static struct code *survey(struct code code)
{
	struct code *result = must_calloc(1, sizeof(*result));

	code.image = module_image(code.module);
	code.is_instrumented = imports_include_hook(code.imports);
	if (code.parts.count) {
		code.marks.start = code.parts.items[0].start;
		code.marks.size = code.parts.items[code.parts.count - 1].end - code.marks.start;
	}
	code.marks.nibbles =
		(code.is_whole ? must_calloc_dense : must_calloc)(code.marks.size / 2 + 1, 1);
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

struct code *code_survey_parts(struct module *module, const import_list *imports, part_list *parts)
{
	probe_add_jump_targets(module, parts);
	return survey((struct code){ .module = module, .imports = imports, .parts = *parts });
}

static bool is_ordinary_import(const void *imports, uint64_t slot)
{
	const struct import *import = imports_find(imports, slot);

	return import && import->role == IMPORT_ORDINARY;
}

static bool may_bypass_plt(const struct image *image, const import_list *imports,
			   const part_list *gaps)
{
	array_for_each(gap, gaps) {
		size_t size;
		const uint8_t *bytes = image_bytes(image, gap->start, &size);

		if ((gap - gaps->items + 1) % GAPS_IN_MEMORY == 0)
			image_drop_pages(image);
		if (arch_may_bypass_plt(bytes, size, gap->end - gap->start, gap->start,
					is_ordinary_import, imports))
			return true;
	}
	return false;
}

struct code *code_survey_plt(struct module *module, const import_list *imports)
{
	struct code code = { .module = module, .imports = imports };
	part_list rest = { 0 };
	bool suffices;

	parts_list_gaps(module_image(module), &code.parts, &rest);
	suffices = !may_bypass_plt(module_image(module), imports, &rest);
	array_free(&rest);
	if (suffices)
		return survey(code);
	array_free(&code.parts);
	return NULL;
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

void code_pass(const struct code *code, const struct part *part)
{
	if ((part - code->parts.items) % PARTS_IN_MEMORY == 0)
		image_drop_pages(code->image);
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

const struct import *code_import_called(const struct code *code,
					const struct instruction *instruction)
{
	if (instruction->flow != FLOW_CALL)
		return NULL;
	return instruction->operand == OPERAND_CODE ?
		       imports_find_by_plt(code->imports, code->image, instruction->target) :
		       code_import_used(code, instruction);
}

enum import_role code_hook_called(const struct code *code, const struct instruction *instruction)
{
	const struct import *import =
		code->is_instrumented ? code_import_called(code, instruction) : NULL;

	return import && import->role != IMPORT_IGNORED ? import->role : IMPORT_ORDINARY;
}
