/*
 * Tells functions from code that only looks like them. It matters for more than names: a hook at
 * the start of a cold part would overwrite its function's red zone.
 */
#include "user/plan/sweep.h"

/* The most padding that lies between two functions which were written one after the other. */
#define NEIGHBOUR_BYTES 64

static bool is_exported(const struct part *part)
{
	return part->symbol && part->symbol->scope != SCOPE_LOCAL;
}

/* Without section headers, an unwind entry for PLT entries looks like a function's. */
static bool is_plt(const struct code *code, const struct part *part)
{
	return code->is_whole && !part->symbol && !elf_nextscn(code->image->elf, NULL) &&
	       imports_find_by_plt(code->imports, code->image, part->start);
}

static enum part_kind kind_by_itself(const struct code *code, const struct part *part)
{
	bool is_label = part->symbol && part->symbol->kind == SYMBOL_LABEL && !part->unwind;

	if (is_plt(code, part))
		return PART_GAP;
	if (code->is_whole && part->start == code->image->header.e_entry)
		return PART_FRAGMENT;
	if (!part->called &&
	    (is_label || part_is_named_cold(part) || (part->inner && !is_exported(part))))
		return PART_FRAGMENT;
	return PART_FUNCTION;
}

static bool may_be_cold(const struct part *part)
{
	return part->kind == PART_FUNCTION && !part->symbol && !part->called;
}

/* In a stripped binary, tells a cold part from a function that is only ever tail-called. */
static bool shows_cold_part(const struct edge *edge, const struct part *to)
{
	if (!may_be_cold(to) || edge->kind == EDGE_FALL || !unwind_follows(edge->from, to))
		return false;
	if (edge->kind != EDGE_JUMP || edge->to != to->start)
		return true;
	return !to->address_taken && to->start - edge->from->end >= NEIGHBOUR_BYTES;
}

static bool enters_in_frame(const struct edge *edge, const struct part *to)
{
	if (!edge->in_frame || edge->to != to->start)
		return false;
	if (edge->kind == EDGE_FALL)
		return edge->frame_is_inferred && !to->called && !to->address_taken;
	/* Old compilers leave epilogues out of unwind tables, so a tail call can look like this. */
	return edge->frame_is_inferred || !to->called;
}

static void judge_edge(const struct edge *edge, struct part *to)
{
	struct part *from = edge->from;

	if (from->kind == PART_GAP || to->kind != PART_FUNCTION)
		return;
	if (shows_cold_part(edge, to) || (may_be_cold(to) && enters_in_frame(edge, to)))
		to->kind = PART_FRAGMENT;
	else if (enters_in_frame(edge, to))
		to->entered_in_frame = true;
	else if (edge->to == to->start)
		to->tail_called = true;
	else if (may_be_cold(from) && unwind_follows(to, from) && !from->address_taken)
		from->kind = PART_FRAGMENT; /* it jumps back into its function */
}

/* What a fragment does, the function that jumps to it does. */
static void inherit(struct part *function, const struct part *fragment)
{
	function->can_leave |= fragment->can_leave;
	function->reads_return_address |= fragment->reads_return_address;
	if (fragment->callers_read > function->callers_read)
		function->callers_read = fragment->callers_read;
}

void sweep_classify(struct code *code, const edge_list *edges)
{
	array_for_each(part, &code->parts) {
		unsigned int marks = marks_at(&code->marks, part->start);

		part->called = marks & MARK_JUMPED_TO;
		part->address_taken = marks & MARK_PINNED;

		if (part->kind == PART_FUNCTION)
			part->kind = kind_by_itself(code, part);
	}
	array_for_each(edge, edges) {
		struct part *to = parts_find(&code->parts, edge->to);

		if (!to)
			continue;
		judge_edge(edge, to);
		if (to->kind == PART_FRAGMENT && edge->kind != EDGE_FALL)
			inherit(edge->from, to);
	}
}
