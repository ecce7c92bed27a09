/* Collects patches and code, and lays them out as a plan. */
#pragma once

#include "arch.h"
#include "user/plan/annotated.h"
#include "user/plan/frame_rules.h"
#include "user/plan/running.h"
#include "user/symbols/image.h"

struct builder {
	const struct image *image;
	uint32_t serial; /* of its plan, among those of a recording */
	ARRAY(struct plan_patch) patches;
	ARRAY(uint32_t) links;
	ARRAY(struct plan_origin) origins;
	ARRAY(uint8_t) code;
	frame_rule_list frame_rules;
	struct hook_variables hook_variables;
	const struct capture_step *rows;
	size_t row_steps;
	struct running running;
};

void builder_init(struct builder *builder, const struct image *image);

/* Where the next code will lie. */
struct place builder_next_place(const struct builder *builder);
void builder_add_code(struct builder *builder, const struct snippet *snippet);

/* Stores in @bytes what @snippet is at @address. */
void builder_place(uint8_t *bytes, uint64_t address, const struct snippet *snippet);

/* Takes back the code from @place on. */
void builder_rewind(struct builder *builder, struct place place);

/* @snippet is one instruction, for the module's @address. */
void builder_add_patch(struct builder *builder, uint64_t address, const struct snippet *snippet);

/* Frees the builder. The caller frees the plan's bytes. */
struct plan builder_finish(struct builder *builder);
