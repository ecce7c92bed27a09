/* Writes a part's moved instructions into the plan, and the patches that lead to them. */
#include "user/plan/rewrite.h"

#include <string.h>

#include "user/base/sorted.h"
#include "user/plan/switches.h"

void rewrite_begin(struct rewrite *rewrite, struct code *code, const struct part *part,
		   uint64_t limit)
{
	size_t count;

	rewrite->code = code;
	rewrite->part = part;
	body_read_until(&rewrite->body, code->image, part, limit);
	count = rewrite->body.instructions.count;
	array_reserve(&rewrite->steps, count + 1);
	memset(rewrite->steps.items, 0, (count + 1) * sizeof(struct step));
	rewrite->steps.count = count;
	rewrite->islands.count = 0;
	rewrite->exit_site = 0;
	rewrite->entry = count > 1 && rewrite_instruction(rewrite, 0)->flow == FLOW_LANDING;
}

void rewrite_free(struct rewrite *rewrite)
{
	body_free(&rewrite->body);
	array_free(&rewrite->steps);
	array_free(&rewrite->islands);
	array_free(&rewrite->changes);
}

/* The moved instruction that @branch goes to, or -1. A loop to the start comes after the hooks. */
static ssize_t moved_target(const struct rewrite *rewrite, const struct instruction *branch)
{
	ssize_t index;

	if (!instruction_jumps(branch) || branch->operand != OPERAND_CODE ||
	    jumps_out_of(rewrite->part, branch))
		return -1;
	if (branch->target == rewrite->part->start)
		index = (ssize_t)rewrite->entry;
	else
		index = body_find(&rewrite->body, branch->target);
	return index >= 0 && rewrite->steps.items[index].moved ? index : -1;
}

ssize_t rewrite_lost_target(const struct rewrite *rewrite, const struct instruction *branch)
{
	ssize_t index = moved_target(rewrite, branch);

	if (index < 0 || (size_t)index == rewrite->entry)
		return index;
	return rewrite->steps.items[index].head_bytes ? -1 : index;
}

const struct island *rewrite_find_island(const struct rewrite *rewrite, size_t index, bool is_head,
					 uint64_t from)
{
	array_for_each(island, &rewrite->islands)
		if (island->index == index && island->is_head == is_head &&
		    short_jump_reaches(from, island->address))
			return island;
	return NULL;
}

static struct place in_plan(uint32_t offset)
{
	return (struct place){ .address = offset, .in_plan = true };
}

static void add_copy(struct rewrite *rewrite, struct builder *builder,
		     const struct snippet *snippet, bool is_final)
{
	if (is_final && snippet->exit_site && snippet->exit_end)
		switch_note_exit(builder, snippet, sites_get(rewrite->sites, snippet->exit_site));
	builder_add_code(builder, snippet);
}

static void write_copy(struct rewrite *rewrite, struct builder *builder, size_t index,
		       bool is_final)
{
	const struct instruction *instruction = rewrite_instruction(rewrite, index);
	struct step *step = &rewrite->steps.items[index];
	ssize_t target = moved_target(rewrite, instruction);
	struct place to = in_plan(target < 0 ? step->detour : rewrite->steps.items[target].copy);
	struct snippet snippet = { .is_frameless = rewrite->part->calls_without_frame,
				   .exit_site = rewrite->exit_site };

	step->copy = builder_next_place(builder).address;
	if (step->ends_call) {
		struct snippet hook = { .exit_site = step->call_site };

		arch_write_return_hook(&hook, rewrite_instruction(rewrite, index - 1));
		add_copy(rewrite, builder, &hook, is_final);
	}
	if (!step->dropped)
		arch_write_moved(&snippet, instruction, target >= 0 || step->detour ? &to : NULL,
				 step->leaves);
	if (instruction_falls_through(instruction) && !rewrite_calls(rewrite, index) &&
	    !step[1].moved)
		arch_write_jump_back(&snippet, instruction_end(instruction));
	add_copy(rewrite, builder, &snippet, is_final);
}

static void write_copies(struct rewrite *rewrite, struct builder *builder, bool is_final)
{
	for (size_t i = 0; i < rewrite->steps.count; i++)
		if (rewrite->steps.items[i].moved)
			write_copy(rewrite, builder, i, is_final);
}

static void patch_jump(struct builder *builder, uint64_t address, struct place to)
{
	struct snippet snippet = { 0 };

	arch_write_jump(&snippet, to);
	builder_add_patch(builder, address, &snippet);
}

static void patch_head(const struct rewrite *rewrite, struct builder *builder, size_t index,
		       struct place to)
{
	uint64_t address = rewrite_instruction(rewrite, index)->address;
	struct snippet snippet = { 0 };

	if (rewrite->steps.items[index].head_bytes == ARCH_SHORT_JUMP_BYTES) {
		const struct island *island =
			rewrite_find_island(rewrite, index, true, address + ARCH_SHORT_JUMP_BYTES);

		arch_write_short_jump(&snippet, address, island->address);
		builder_add_patch(builder, address, &snippet);
		running_tie(&builder->running, address, island->address);
		address = island->address;
	}
	patch_jump(builder, address, to);
}

static void redirect(struct builder *builder, const struct instruction *instruction,
		     struct place to)
{
	struct snippet snippet = { 0 };

	arch_write_redirected(&snippet, instruction, to);
	builder_add_patch(builder, instruction->address, &snippet);
}

static void follow_target(const struct rewrite *rewrite, struct builder *builder,
			  const struct instruction *branch)
{
	ssize_t target = rewrite_lost_target(rewrite, branch);
	const struct island *island;

	if (target < 0)
		return;
	if (!branch->is_short) {
		redirect(builder, branch, in_plan(rewrite->steps.items[target].copy));
		builder->patches.items[builder->patches.count - 1].wave = WAVE_FAR_BRANCH;
		return;
	}
	island = rewrite_find_island(rewrite, target, false, instruction_end(branch));
	redirect(builder, branch, (struct place){ .address = island->address });
	running_tie(&builder->running, branch->address, island->address);
	running_tie(&builder->running, branch->address,
		    rewrite_instruction(rewrite, target)->address);
}

static void patch_in_place(const struct rewrite *rewrite, struct builder *builder, size_t index)
{
	const struct instruction *instruction = rewrite_instruction(rewrite, index);
	const struct step *step = &rewrite->steps.items[index];

	if (step->dropped) {
		struct snippet snippet = { 0 };

		arch_write_dropped(&snippet, instruction);
		builder_add_patch(builder, instruction->address, &snippet);
	} else if (!arch_can_redirect(instruction)) {
		return;
	} else if (step->detour) {
		redirect(builder, instruction, in_plan(step->detour));
	} else {
		follow_target(rewrite, builder, instruction);
	}
}

static void patch_jumps_back(const struct rewrite *rewrite, struct builder *builder)
{
	const struct code *code = rewrite->code;

	for (size_t i = array_count_below(&code->jumps_back, to, rewrite->part->start);
	     i < code->jumps_back.count && code->jumps_back.items[i].to < rewrite->part->end; i++) {
		uint64_t from = code->jumps_back.items[i].from;
		size_t size;
		const uint8_t *bytes = image_bytes(code->image, from, &size);
		struct instruction jump;

		if (arch_decode(bytes, size, from, &jump))
			follow_target(rewrite, builder, &jump);
	}
}

/* What cannot be pointed at the plan's code from where it is, can from there. */
static void move_what_cannot_reach(struct rewrite *rewrite)
{
	for (size_t i = 0; i < rewrite->steps.count; i++) {
		const struct instruction *instruction = rewrite_instruction(rewrite, i);

		if (!arch_can_redirect(instruction) &&
		    (rewrite->steps.items[i].detour ||
		     rewrite_lost_target(rewrite, instruction) >= 0))
			rewrite_move_alone(rewrite, i);
	}
}

void rewrite_finish(struct rewrite *rewrite, struct builder *builder, const struct snippet *hooks,
		    size_t offset)
{
	const struct step *steps = rewrite->steps.items;
	struct place entry = in_plan(builder_next_place(builder).address + offset);
	struct place copies;

	move_what_cannot_reach(rewrite);
	if (steps[rewrite->entry].moved)
		builder_add_code(builder, hooks);
	/* The first pass finds where each copy lies, for the branches in the second. */
	copies = builder_next_place(builder);
	write_copies(rewrite, builder, false);
	builder_rewind(builder, copies);
	write_copies(rewrite, builder, true);

	for (size_t i = 0; i < rewrite->steps.count; i++) {
		if (steps[i].moved)
			running_move(&builder->running, rewrite_instruction(rewrite, i),
				     steps[i].copy, steps[i].head_bytes);
		if (steps[i].head_bytes)
			patch_head(rewrite, builder, i,
				   i == rewrite->entry ? entry : in_plan(steps[i].copy));
		else if (!steps[i].moved)
			patch_in_place(rewrite, builder, i);
	}
	patch_jumps_back(rewrite, builder);
	array_for_each(island, &rewrite->islands)
		if (!island->is_head)
			patch_jump(builder, island->address, in_plan(steps[island->index].copy));
}
