/*
 * What the recorder knows about the processor: reading instructions, moving them, calling hooks.
 * Each architecture's folder carries this out, and has the constants in its cpu.h.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cpu.h"
#include "format/capture.h"
#include "format/plan.h"

/* Reading instructions */

enum flow {
	FLOW_NEXT,
	FLOW_FILLER, /* what assemblers and linkers pad with */
	FLOW_LANDING, /* marks where an indirect call may arrive, so it stays in place */
	FLOW_CALL,
	FLOW_BRANCH, /* a conditional jump */
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

/* What an instruction's target is. */
enum operand {
	OPERAND_NONE,
	OPERAND_CODE, /* where it goes */
	OPERAND_MEMORY, /* what it reads or writes: for a call or a jump, the slot it goes through
			 */
	OPERAND_ADDRESS, /* what it takes the address of */
	OPERAND_CONSTANT, /* a number, which is an address only in code at a fixed place */
};

struct instruction {
	const uint8_t *bytes;
	uint64_t address;
	uint64_t target;
	uint8_t size;
	uint8_t flow;
	uint8_t operand;
	bool is_short; /* a jump or branch that cannot reach the plan's code */
	bool dispatches; /* a switch, by a table that is not read: it may go anywhere in its
			    function */
	bool recurses; /* left to its reader: a tail call to its own function */
	struct encoding encoding;
};

/* Returns false if the @size bytes at @bytes do not begin with an instruction. */
bool arch_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *result);

static inline bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->flow < FLOW_JUMP;
}

static inline bool instruction_jumps(const struct instruction *instruction)
{
	return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->size;
}

/* The slot that the PLT entry at @bytes jumps through, or 0 if it is no such entry. */
uint64_t arch_plt_slot(const uint8_t *bytes, size_t size, uint64_t address);

/* If @bytes are a retpoline, makes @transfer, which goes there, one through its register. */
bool arch_skip_retpoline(const uint8_t *bytes, size_t size, struct instruction *transfer);

typedef bool slot_test(const void *context, uint64_t slot);

/*
 * Returns false only if nothing that begins in the first @span of @size bytes calls or jumps
 * through a slot that @is_wanted, or is a retpoline. It need not know where instructions begin.
 */
bool arch_may_bypass_plt(const uint8_t *bytes, size_t size, size_t span, uint64_t address,
			 slot_test *is_wanted, const void *context);

/* The address of main that the start-up code at @bytes hands to libc, or of its slot; or 0. */
uint64_t arch_find_main(const uint8_t *bytes, size_t size, uint64_t address, bool *is_slot);

/* Some functions of gcc's unwinder, in the order in which they lie. */
enum unwinder_function {
	UNWINDER_GET_CFA,
	UNWINDER_GET_IP,
	UNWINDER_SET_IP,
	UNWINDER_DELETE,
	UNWINDER_BACKTRACE,
	UNWINDER_FUNCTIONS
};

/* Code that each of them holds. */
struct idiom {
	const char *bytes;
	size_t size;
	size_t function_bytes; /* at most */
};

extern const struct idiom arch_unwinder_idioms[UNWINDER_FUNCTIONS];

/* Whether it reads or writes where a register points, other than on the stack. */
bool arch_may_fault(const struct instruction *instruction);

/* Whether it fills a register from the slot that is its target. */
bool arch_loads_pointer(const struct instruction *instruction);

/* Whether it moves a whole register to another. Then @load is one that would fill the latter. */
bool arch_copies_pointer(const struct instruction *instruction, struct instruction *load);

enum pointer_use {
	POINTER_CALLED = 1 << 0, /* or jumped to */
	POINTER_ESCAPES = 1 << 1, /* it is read for anything else */
	POINTER_LOST = 1 << 2, /* the register holds it no longer */
};

/* What @instruction does with the pointer from @load. One thread at a time. */
unsigned int arch_pointer_use(const struct instruction *load,
			      const struct instruction *instruction);

/* Following a function's stack frame */

#define FRAME_BASE_COMPUTED 0xffff

/* The canonical frame address, as DWARF gives it: a register plus an offset. */
struct frame_rule {
	int32_t offset;
	uint16_t base;
};

static inline bool frame_is_as_at_entry(struct frame_rule rule)
{
	return rule.base == ARCH_ENTRY_FRAME.base && rule.offset == ARCH_ENTRY_FRAME.offset;
}

/* Starts as zeroes, with a rule. It is shown a function's instructions in address order. */
struct frame_walk {
	struct frame_rule rule; /* before the next instruction */
	bool reads_return_address;
	bool reads_only_for_first_call; /* which it hands it to, as -pg does */
	uint8_t callers_read; /* how many callers' return addresses it reaches by frame pointers */
	struct frame_memory memory;
};

/*
 * Before each instruction. @table is the unwind table's rule there, or NULL. It completes
 * @instruction, where that takes those before it.
 */
void arch_walk_to(struct frame_walk *walk, struct instruction *instruction,
		  const struct frame_rule *table);
void arch_walk_frame(struct frame_walk *walk, const struct instruction *instruction);

/* Writing code */

/* An address in the module, or an offset in the plan's code. */
struct place {
	uint64_t address;
	bool in_plan;
};

/* A few instructions. Whoever places them fills in the distances. Starts as zeroes. */
struct snippet {
	uint8_t bytes[ARCH_SNIPPET_BYTES];
	uint8_t size;
	bool is_frameless; /* its function is as struct part's calls_without_frame says */
	uint32_t exit_site; /* if not 0, an exit hook gets a switch for this site, */
	uint8_t exit_start, exit_end; /* and the two lie here */
	uint8_t distance_count;
	struct distance {
		struct place to;
		uint8_t offset; /* of the 32 bits that hold it */
		uint8_t origin; /* the offset that it counts from */
	} distances[6];
	uint8_t origin_count;
	struct plan_origin origins[8];
};

/* Fills in the distance at @field, which counts from @from. */
void arch_set_distance(uint8_t *field, uint64_t from, uint64_t to);

static inline bool short_jump_reaches(uint64_t end, uint64_t to)
{
	uint64_t span = 2UL * ARCH_SHORT_JUMP_REACH;

	return to + ARCH_SHORT_JUMP_REACH - end < span;
}

/* Whether arch_write_moved() can make it do the same from another address. One thread at a time. */
bool arch_can_move(const struct instruction *instruction);

/* Each of these appends to @snippet. */
void arch_write_hook(struct snippet *snippet, enum plan_hook hook, uint32_t argument);
void arch_write_value_hook(struct snippet *snippet, uint32_t code, struct capture_rows rows);
/* A jump over the next @bytes, which are hooks. Two such jumps differ in one byte only. */
void arch_write_switch(struct snippet *snippet, size_t bytes);

static inline void snippet_write_exit_hook(struct snippet *snippet)
{
	snippet->exit_start = snippet->size;
	if (snippet->exit_site)
		arch_write_switch(snippet, 0);
	arch_write_hook(snippet, HOOK_EXIT, snippet->exit_site);
	snippet->exit_end = snippet->size;
}

void arch_write_jump(struct snippet *snippet, struct place to);
void arch_write_jump_back(struct snippet *snippet, uint64_t address); /* after moved instructions */
void arch_write_jump_through(struct snippet *snippet, uint64_t slot);
void arch_write_short_jump(struct snippet *snippet, uint64_t from, uint64_t to);

/* These enclose the hooks at the entry of a function whose @first instruction may have run. */
void arch_write_before_hooks(struct snippet *snippet, const struct instruction *first);
void arch_write_after_hooks(struct snippet *snippet, const struct instruction *first);

/* HOOK_EXIT for the function that @call has just come back from. */
void arch_write_return_hook(struct snippet *snippet, const struct instruction *call);

/*
 * A copy of @instruction. Given @to, a call or a jump goes straight there and the load of a pointer
 * gives that. A call leaves the original's return address. With @leaves, HOOK_EXIT runs first if it
 * is taken.
 */
void arch_write_moved(struct snippet *snippet, const struct instruction *instruction,
		      const struct place *to, bool leaves);

/* Whether arch_write_redirected() can do its work, if need be by an island. */
bool arch_can_redirect(const struct instruction *instruction);

/* These replace @instruction where it is: by one that leads to @to as above; a call by nothing. */
void arch_write_redirected(struct snippet *snippet, const struct instruction *instruction,
			   struct place to);
void arch_write_dropped(struct snippet *snippet, const struct instruction *instruction);
