/* What is known about a module's code before it is patched: its parts, and every way into them. */
#pragma once

#include "user/plan/body.h"
#include "user/plan/imports.h"
#include "user/plan/marks.h"

/* From a function's cold part. */
struct jump_back {
	uint32_t from, to;
};

struct code {
	struct module *module;
	const struct image *image;
	const import_list *imports;
	part_list parts;
	struct marks marks;
	ARRAY(struct jump_back) jumps_back; /* sorted by where they go */
	bool is_whole; /* else it has only a few parts, and what they jump to */
	bool calls_without_plt; /* or may, by retpolines */
	bool has_retpolines;
	bool is_instrumented; /* it imports a tracer's hook */
};

/* Reads all of @module's code. */
struct code *code_survey(struct module *module, const import_list *imports);

/* Reads only @parts, which it takes over, and those that they jump to. */
struct code *code_survey_parts(struct module *module, const import_list *imports, part_list *parts);

/* Reads only the PLT. Returns NULL if other code may call through the imports' slots too. */
struct code *code_survey_plt(struct module *module, const import_list *imports);

void code_destroy(struct code *code);

/* For a pass over all parts to call at each, so that a large file is never in memory at once. */
void code_pass(const struct code *code, const struct part *part);

/* The import whose slot @instruction calls or jumps through, or loads; or NULL. */
const struct import *code_import_used(const struct code *code,
				      const struct instruction *instruction);

/* The import that @instruction calls, through its slot or its PLT entry; or NULL. */
const struct import *code_import_called(const struct code *code,
					const struct instruction *instruction);

/* IMPORT_ORDINARY, unless @instruction calls a tracer's hook. */
enum import_role code_hook_called(const struct code *code, const struct instruction *instruction);
