/* The registers as the kernel saves them, and what the BPF programs ask of them. */
#pragma once

#define __TARGET_ARCH_arm64

#define TIF_32BIT 22

/* How far uc_stack lies into a ucontext_t. */
#define CONTEXT_STACK_OFFSET 16

/* Whether a call leaves the return address on top of the stack, and not in a register. */
#define RETURN_ADDRESS_IN_SLOT false

/* The one that has a large result's address only at the entry, or 0. The next is its kept copy. */
#define RESULT_ADDRESS_REGISTER 8

/* The layout of these is fixed, as far as it goes here. */
struct user_pt_regs {
	unsigned long regs[31], sp, pc, pstate;
};

struct pt_regs {
	struct user_pt_regs user_regs;
	unsigned long orig_x0;
	int syscallno;
};

typedef struct user_pt_regs user_registers;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_info___cpu {
	unsigned long flags;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___cpu {
	struct thread_info___cpu thread_info;
};

#pragma clang attribute pop

/* Whether the system call that it is in has the numbers of the 32-bit interface. */
static inline bool is_in_foreign_syscall(const void *task)
{
	return ((const struct task_struct___cpu *)task)->thread_info.flags & 1 << TIF_32BIT;
}

static inline bool is_uprobe_syscall(long number)
{
	return false;
}

/* Negative if it is an exception or an interrupt that entered the kernel. */
static inline long syscall_number(const struct pt_regs *registers)
{
	return registers->syscallno;
}

/* For arch_condition_holds: N, Z, C and V. */
static inline uint16_t condition_flags(const struct pt_regs *registers)
{
	return registers->user_regs.pstate >> 28 & 15;
}

/* Those that calls pass values in, by their numbers in DWARF. */
static inline void copy_value_registers(uint64_t *by_number, const struct pt_regs *registers)
{
#pragma unroll
	for (int number = 0; number <= 8; number++)
		by_number[number] = registers->user_regs.regs[number];
}

/* Go keeps the goroutine in a register, and in no other place that is needed here. */
static inline uint64_t goroutine_register(const struct pt_regs *registers)
{
	return registers->user_regs.regs[28];
}

static inline uint64_t goroutine_variable(const void *task)
{
	return 0;
}
