/* What the kernel's uprobes make of each instruction, and what their registers say. */
#pragma once

#include <sys/types.h>

#include "arch.h"
#include "format/uprobe.h"

/* A call goes by its slot: the word below its caller's stack pointer. */
#define ARCH_RETURN_ADDRESS_BYTES 8

/* Where that is from the stack pointer at a function's entry, and at its return. */
#define ARCH_ENTRY_SLOT (ARCH_ENTRY_FRAME.offset - ARCH_RETURN_ADDRESS_BYTES)

enum uprobe_cost {
	UPROBE_EMULATED, /* one trap */
	UPROBE_STEPPED, /* the kernel runs a copy of it, and traps again: several times slower */
	UPROBE_IMPOSSIBLE, /* the kernel refuses it, or would take it for another instruction */
};

/* Only a function's @is_first instruction has nothing below the stack pointer to lose. */
enum uprobe_cost arch_uprobe_cost(const struct instruction *instruction, bool is_first);

/*
 * Whether the next instruction always follows, and soon, so that a probe may move there. It then
 * adds to @pushed_bytes. Unless it @may_fault, it touches only the stack and the module's data.
 */
bool arch_uprobe_may_pass(const struct instruction *instruction, bool may_fault,
			  int32_t *pushed_bytes);

/* Whether a function's result is the same before it as after. */
bool arch_keeps_result(const struct instruction *instruction);

bool arch_enters_kernel(const struct instruction *instruction);
bool arch_may_switch_stacks(const struct instruction *instruction);

/* Whether it is known that it stays within its function. */
bool arch_is_switch(const struct instruction *jump);

#define ARCH_ALWAYS 0xff

/* For a jump or a branch that can be probed. */
uint8_t arch_condition(const struct instruction *jump);
bool arch_condition_holds(uint8_t condition, const struct uprobe_hit *hit);

/* Whether the condition is about a register, which the probe must read as its operand. */
bool arch_tests_register(const struct instruction *jump);
struct uprobe_jump arch_jump_operand(const struct instruction *jump);

/* For a thread in a ptrace stop: whether a signal has just failed its system call with EINTR. */
bool arch_call_was_interrupted(pid_t tid);

/* Makes that call start again, unless a handler runs. */
void arch_restart_call(pid_t tid);
