/* A module's code, cut into parts at each symbol and each unwind entry. */
#pragma once

#include "user/symbols/module.h"
#include "user/symbols/table.h"

enum part_kind {
	PART_FUNCTION,
	PART_FRAGMENT, /* no call enters it: a cold part, start-up code, a signal trampoline */
	PART_GAP, /* nothing describes it: padding, PLT entries, stray code */
	PART_DATA,
};

struct part {
	uint32_t start, end;
	uint32_t unwind, unwind_next; /* its unwind entry and the one after that, or 0 */
	const struct symbol *symbol; /* NULL if it has no name */
	uint8_t kind;
	bool inner : 1; /* it begins within another symbol or unwind entry */

	/* What the sweep found. */
	bool called : 1;
	bool address_taken : 1;
	bool tail_called : 1;
	bool entered_in_frame : 1; /* by a jump, when the top of the stack is no return address */
	bool undecodable : 1;
	bool hides_functions : 1; /* a gap that is code of the program's own */
	bool refers_to_itself : 1; /* it may hold data, or jump to addresses that it computes */
	bool loops_to_start : 1;
	bool has_jump_table : 1;
	bool can_leave : 1; /* by a return or a tail call */
	bool uses_imports : 1; /* by their slots, rather than by PLT entries */
	bool calls_mcount : 1;
	bool reports_itself : 1; /* -finstrument-functions */
	bool calls_without_frame : 1; /* where calls push nothing: its callees' slot is its own */
	bool reads_return_address : 1;
	uint8_t callers_read;

	/* What the planner decided. */
	bool patched : 1;
	bool traced : 1;
	bool reports_values; /* it reports itself, but its arguments can be had only at its entry */
	bool always_guarded : 1;
	bool intercepted : 1;
	uint8_t intercept;
	bool allocates;
	uint8_t allocator_form;
};

typedef ARRAY(struct part) part_list;

/* Covers all of the code. Kinds are a first guess, which the sweep corrects. */
void parts_list_all(struct module *module, part_list *parts);

/* Covers it with gaps alone, those of PLT sections apart. */
void parts_list_gaps(const struct image *image, part_list *plt, part_list *rest);

/* Adds the part that holds @address, and the padding after it. @size serves if no entry has it. */
void parts_add_one(const struct module *module, part_list *parts, uint64_t address, uint64_t size);

/* The part that holds @address, or NULL. */
struct part *parts_find(const part_list *parts, uint64_t address);

/* Whether its name says that the compiler split it off from a function. */
bool part_is_named_cold(const struct part *part);
