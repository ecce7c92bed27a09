/* The registers as the kernel saves them, and what the BPF programs ask of them. */
#pragma once

#define __TARGET_ARCH_x86

#define TS_COMPAT 0x2

/* The kernel's way back from a uprobe, which is no doing of the program's. */
#define SYSCALL_URETPROBE 335
#define SYSCALL_UPROBE 336

/* The one that has a large result's address only at the entry, or 0. */
#define RESULT_ADDRESS_REGISTER 0

/* How far uc_stack lies into a ucontext_t. */
#define CONTEXT_STACK_OFFSET 16

/* Whether a call leaves the return address on top of the stack, and not in a register. */
#define RETURN_ADDRESS_IN_SLOT true

/* Its layout is fixed. */
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
};

typedef struct pt_regs user_registers;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_info___cpu {
	uint32_t status;
};

struct thread_struct {
	unsigned long fsbase;
};

struct task_struct___cpu {
	struct thread_info___cpu thread_info;
	struct thread_struct thread;
};

#pragma clang attribute pop

/* Whether the system call that it is in has the numbers of the 32-bit interface. */
static inline bool is_in_foreign_syscall(const void *task)
{
	return ((const struct task_struct___cpu *)task)->thread_info.status & TS_COMPAT;
}

static inline bool is_uprobe_syscall(long number)
{
	return number == SYSCALL_URETPROBE || number == SYSCALL_UPROBE;
}

/* Negative if it is an exception or an interrupt that entered the kernel. */
static inline long syscall_number(const struct pt_regs *registers)
{
	return (long)registers->orig_ax;
}

/* For arch_condition_holds. */
static inline uint16_t condition_flags(const struct pt_regs *registers)
{
	return registers->flags;
}

/* Those that calls pass values in, by their numbers in DWARF. */
static inline void copy_value_registers(uint64_t *by_number, const struct pt_regs *registers)
{
	by_number[0] = registers->ax;
	by_number[1] = registers->dx;
	by_number[2] = registers->cx;
	by_number[3] = registers->bx;
	by_number[4] = registers->si;
	by_number[5] = registers->di;
	by_number[8] = registers->r8;
	by_number[9] = registers->r9;
	by_number[10] = registers->r10;
	by_number[11] = registers->r11;
}

/* Go keeps the goroutine in a register, or else in a word whose address is the second. */
static inline uint64_t goroutine_register(const struct pt_regs *registers)
{
	return registers->r14;
}

static inline uint64_t goroutine_variable(const void *task)
{
	return ((const struct task_struct___cpu *)task)->thread.fsbase - sizeof(uint64_t);
}
