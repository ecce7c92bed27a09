/* Passes once over the code and the data, and marks each place that control can reach. */
#include <string.h>

#include "user/base/parallel.h"
#include "user/base/sorted.h"
#include "user/plan/sweep_parts.h"

/* About a millisecond's work. */
#define STRETCH_BYTES (64u << 10)

typedef ARRAY(struct sweep) sweep_list;

static void pin_words(struct code *code, const GElf_Phdr *segment)
{
	const uint8_t *bytes = code->image->bytes + segment->p_offset;
	uint64_t word;

	for (uint64_t at = -segment->p_vaddr % sizeof(word); at + sizeof(word) <= segment->p_filesz;
	     at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		marks_add(&code->marks, word, MARK_PINNED);
	}
}

/* Pointers to code lie in the data as they are, or in the relocations that will put them there. */
static void pin_pointers(struct code *code)
{
	const struct dynamic *dynamic = module_dynamic(code->module);
	Elf64_Rela relocation;

	array_for_each(segment, &code->image->segments)
		if (image_is_fixed(code->image) ||
		    (dynamic->values[DT_RELR] && segment->p_flags & PF_W))
			pin_words(code, segment);
	for (size_t i = 0; dynamic_relocation(dynamic, i, &relocation); i++)
		if (!ELF64_R_SYM(relocation.r_info))
			marks_add(&code->marks, relocation.r_addend, MARK_PINNED);
}

/* The loader writes there, before or after the patches. */
static void take_relocated_bytes(struct code *code)
{
	const struct dynamic *dynamic = module_dynamic(code->module);
	Elf64_Rela relocation;

	for (size_t i = 0; dynamic_relocation(dynamic, i, &relocation); i++)
		take_bytes(&code->marks, relocation.r_offset);
}

/* A signal handler may know a fault by a label, so the instruction there must stay where it is. */
static void take_labelled_faults(struct code *code)
{
	array_for_each(label, &module_symbols(code->module)->symbols) {
		const struct part *part;
		struct instruction instruction;
		const uint8_t *bytes;
		size_t size;

		if (label->kind != SYMBOL_LABEL ||
		    !(marks_at(&code->marks, label->address) & MARK_PINNED))
			continue;
		part = parts_find(&code->parts, label->address);
		bytes = image_bytes(code->image, label->address, &size);
		if (part && part->symbol && part->symbol->kind == SYMBOL_FUNCTION && bytes &&
		    arch_decode(bytes, size, label->address, &instruction) &&
		    arch_may_fault(&instruction))
			marks_add(&code->marks, label->address, MARK_TAKEN);
	}
}

/* A long jump from a cold part is as easy to redirect as one within the function. */
static bool keep_as_jump_back(struct code *code, const struct edge *edge)
{
	const struct part *from = edge->from;
	struct part *to;

	if (!edge->long_jump || from->kind != PART_FRAGMENT || from->undecodable)
		return false;
	to = parts_find(&code->parts, edge->to);
	if (!to || to->kind != PART_FUNCTION || !unwind_follows(to, from))
		return false;
	to->loops_to_start |= edge->to == to->start;
	array_push(&code->jumps_back, (struct jump_back){ edge->long_jump, edge->to });
	return true;
}

static int compare_jumps(const void *a, const void *b)
{
	return ORDER(((const struct jump_back *)a)->to, ((const struct jump_back *)b)->to);
}

static void pin_entries(struct code *code, const edge_list *edges, const sweep_list *sweeps)
{
	array_for_each(part, &code->parts)
		if (part->kind != PART_GAP)
			marks_add(&code->marks, part->start, MARK_PINNED);
	array_for_each(edge, edges)
		marks_add(&code->marks, edge->to,
			  MARK_JUMPED_TO | (keep_as_jump_back(code, edge) ? 0 : MARK_PINNED));
	array_sort(&code->jumps_back, compare_jumps);
	array_for_each(sweep, sweeps) {
		array_for_each(target, &sweep->call_targets)
			marks_add(&code->marks, *target, MARK_PINNED);
		array_for_each(pad, &sweep->landing_pads)
			marks_add(&code->marks, *pad, MARK_PINNED);
	}
	if (code->is_whole)
		array_for_each(symbol, &module_symbols(code->module)->symbols)
			marks_add(&code->marks, symbol->address, MARK_PINNED);
}

static sweep_list divide(struct code *code)
{
	sweep_list sweeps = { 0 };
	uint64_t bytes = 0;

	array_for_each(part, &code->parts) {
		if (!sweeps.count || (bytes >= STRETCH_BYTES && sweep_may_begin(part))) {
			array_push(&sweeps, (struct sweep){ code, .first = part });
			bytes = 0;
		}
		sweeps.items[sweeps.count - 1].end = part + 1;
		bytes += part->end - part->start;
	}
	return sweeps;
}

static void sweep_one(void *sweeps, size_t at)
{
	sweep_stretch((struct sweep *)sweeps + at);
}

/* Returns the edges, in the order of their parts. */
static edge_list join(struct code *code, const sweep_list *sweeps)
{
	edge_list edges = { 0 };

	array_for_each(sweep, sweeps) {
		if (sweep->end < code->parts.items + code->parts.count)
			sweep_fall_into(sweep, sweep->end);
		array_for_each(edge, &sweep->edges)
			array_push(&edges, *edge);
		array_free(&sweep->edges);
		code->calls_without_plt |= sweep->calls_without_plt;
		code->has_retpolines |= sweep->has_retpolines;
	}
	return edges;
}

static void free_padding(struct marks *marks, const struct padding *padding)
{
	for (uint64_t at = padding->start; at < padding->end && !marks_at(marks, at); at++)
		marks_add(marks, at, MARK_FREE);
}

void sweep_code(struct code *code)
{
	sweep_list sweeps = divide(code);
	edge_list edges;

	run_in_parallel(sweeps.count, sweep_one, sweeps.items);
	edges = join(code, &sweeps);
	if (code->is_whole) {
		pin_pointers(code);
		take_labelled_faults(code);
	}
	if (dynamic_relocates_code(module_dynamic(code->module)))
		take_relocated_bytes(code);
	sweep_classify(code, &edges);
	sweep_mark_callers(code);
	pin_entries(code, &edges, &sweeps);
	array_for_each(sweep, &sweeps) {
		array_for_each(padding, &sweep->paddings)
			free_padding(&code->marks, padding);
		array_free(&sweep->paddings);
		array_free(&sweep->landing_pads);
		array_free(&sweep->call_targets);
	}
	array_free(&edges);
	array_free(&sweeps);
}
