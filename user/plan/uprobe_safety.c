/*
 * Decides where a uretprobe is safe. It replaces the return address, so an exception, a backtrace
 * or a switch of stacks must never meet it, and the kernel keeps no more than 64 of them. That is
 * known only of a function whose calls can all be followed to their ends.
 */
#include "user/plan/names.h"
#include "user/plan/uprobe_draft.h"

/* Of calls; it leaves room for those of several signal handlers. */
#define GREATEST_HEIGHT 8
#define UNSAFE 0xff

/* These call nothing back, never block, and cannot be cancelled. */
static bool is_harmless_import(const char *name)
{
	static const char *const names[] = {
		"memchr",  "memcmp",  "memcpy",		  "memmove",	      "memset",	 "bcmp",
		"strchr",  "strcmp",  "strcpy",		  "strlen",	      "strncmp", "strncpy",
		"strnlen", "strrchr", "__errno_location", "__stack_chk_fail", NULL,
	};

	return name_is_among(name, names);
}

/*
 * A signal can come anywhere. If its handler runs on a higher stack, the kernel forgets the
 * uretprobes below; if it switches contexts, they return out of order. Either kills the program.
 */
bool uprobe_module_bears_return_probes(const struct uprobe_draft *draft)
{
	static const char *const names[] = { "sigaltstack", "swapcontext", NULL };

	array_for_each(import, draft->code->imports)
		if (name_is_among(draft_import_name(draft, import), names))
			return false;
	array_for_each(symbol, &module_symbols(draft->code->module)->symbols)
		if (name_is_among(symbol->name, names))
			return false;
	return draft->unit->allows_stubs;
}

/* Lists where @part calls or jumps to. Returns false if that is not all that could happen. */
static bool list_callees(struct uprobe_draft *draft, const struct part *part, address_list *callees)
{
	const struct instruction *last = NULL;

	if (!draft_read(draft, part) || part->reads_return_address || part->callers_read ||
	    draft->body.unwind.handlers)
		return false;
	array_for_each(instruction, &draft->body.instructions) {
		const struct instruction *is = &instruction->is;
		const struct import *import = draft_import(draft, is);

		last = is->flow == FLOW_FILLER ? last : is;
		if (arch_enters_kernel(is) || arch_may_switch_stacks(is) ||
		    (is->flow == FLOW_RETURN && instruction->in_frame) ||
		    (import && !is_harmless_import(draft_import_name(draft, import))))
			return false;
		if (import || (is->flow != FLOW_CALL && !instruction_jumps(is)))
			continue;
		if (is->operand != OPERAND_CODE && !arch_is_switch(is))
			return false;
		if (is->flow == FLOW_CALL || jumps_out_of(part, is))
			array_push(callees, is->target);
	}
	return last && (!instruction_falls_through(last) || last->flow == FLOW_CALL);
}

/* A part is unsafe while it is looked at, which takes care of recursion. */
static unsigned int height_of(struct uprobe_draft *draft, const struct part *part,
			      unsigned int depth)
{
	struct uprobe_part *about = draft_part(draft, part);
	address_list callees = { 0 };
	unsigned int height;

	if (about->height)
		return about->height;
	if (depth > GREATEST_HEIGHT)
		return UNSAFE;
	about->height = UNSAFE;
	height = list_callees(draft, part, &callees) ? 1 : UNSAFE;
	for (size_t i = 0; i < callees.count && height <= GREATEST_HEIGHT; i++) {
		const struct part *callee = parts_find(&draft->code->parts, callees.items[i]);
		unsigned int below = callee ? height_of(draft, callee, depth + 1) : UNSAFE;

		height = below >= height ? below + 1 : height;
	}
	array_free(&callees);
	about->height = height <= GREATEST_HEIGHT ? height : UNSAFE;
	return about->height;
}

bool uprobe_return_is_safe(struct uprobe_draft *draft, const struct part *part)
{
	return height_of(draft, part, 1) != UNSAFE;
}
