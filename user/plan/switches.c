/* Writes switches, and notes where they lie. */
#include "user/plan/switches.h"

#include <string.h>

#include "user/base/sorted.h"

size_t switch_begin(struct snippet *hooks)
{
	size_t start = hooks->size;

	arch_write_switch(hooks, 0);
	return start;
}

static struct hook_switch *describe(const struct builder *builder, const struct snippet *hooks,
				    size_t start, size_t end)
{
	struct hook_switch *hook = must_calloc(1, sizeof(*hook));
	uint8_t placed[sizeof(hooks->bytes)];
	struct snippet idle = { 0 }, thrown = { 0 };

	builder_place(placed, builder_next_place(builder).address, hooks);
	hook->offset = builder_next_place(builder).address + start;
	hook->plan = builder->serial;
	hook->size = end - start;
	memcpy(hook->bytes, placed + start, hook->size);
	arch_write_switch(&idle, 0);
	arch_write_switch(&thrown, hook->size - idle.size);
	while (idle.bytes[hook->lever] == thrown.bytes[hook->lever])
		hook->lever++;
	hook->thrown = thrown.bytes[hook->lever];
	return hook;
}

void switch_end(switch_list *switches, const struct builder *builder, const struct snippet *hooks,
		size_t start, struct site *site)
{
	struct hook_switch *hook = describe(builder, hooks, start, hooks->size);

	hook->next = site->switches;
	site->switches = hook;
	array_push(switches, (struct placed_switch){ hook->offset, hook });
}

/* It is thrown after the entry's, so that no call begins whose exit is off. */
void switch_note_exit(const struct builder *builder, const struct snippet *snippet,
		      struct site *site)
{
	struct hook_switch *hook =
		describe(builder, snippet, snippet->exit_start, snippet->exit_end);
	struct hook_switch **place = site->switches ? &site->switches->next : &site->switches;

	hook->next = *place;
	*place = hook;
}

static struct hook_switch *switch_at(const switch_list *switches, uint32_t offset)
{
	size_t at = array_count_below(switches, offset, offset);

	return at < switches->count && switches->items[at].offset == offset ?
		       switches->items[at].hook :
		       NULL;
}

/* Where the moved instructions end, if only the entry's hooks made them move; or else 0. */
static uint64_t end_of_plain_entry(const struct rewrite *rewrite)
{
	uint64_t end = rewrite_instruction(rewrite, rewrite->entry)->address;

	for (size_t i = 0; i < rewrite->steps.count; i++) {
		const struct instruction *instruction = rewrite_instruction(rewrite, i);
		const struct step *step = &rewrite->steps.items[i];

		if (!step->moved)
			continue;
		if (instruction->address != end || step->detour || step->dropped || step->leaves ||
		    step->ends_call)
			return 0;
		end = instruction_end(instruction);
	}
	return end;
}

void switches_note_detours(const switch_list *switches, const struct builder *builder,
			   const struct rewrite *rewrite, const struct snippet *hooks)
{
	struct hook_switch *hook = switch_at(switches, builder_next_place(builder).address);
	uint64_t end = hook && hook->size == hooks->size ? end_of_plain_entry(rewrite) : 0;

	if (end)
		array_push(&hook->detours,
			   (struct detour){ rewrite_instruction(rewrite, rewrite->entry)->address,
					    end });
	for (size_t i = 0; switches->count && i < rewrite->steps.count; i++) {
		const struct instruction *call = rewrite_instruction(rewrite, i);
		const struct step *step = &rewrite->steps.items[i];

		if (!step->moved && step->detour && (hook = switch_at(switches, step->detour)))
			array_push(&hook->detours,
				   (struct detour){ call->address, instruction_end(call) });
	}
}
