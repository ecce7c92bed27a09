/* What the programs for system calls and scheduling read beside vmlinux.h. */
#pragma once

#include <asm/unistd.h>

#include "vmlinux.h"

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8

#define SIGBUS 7
#define SIGSEGV 11

#define TS_COMPAT 0x2

/* The kernel's way back from a uprobe, which is no doing of the program's. */
#define SYSCALL_URETPROBE 335
#define SYSCALL_UPROBE 336

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_info___kernel {
	uint32_t status;
};

struct task_struct___kernel {
	struct thread_info___kernel thread_info;
	unsigned int __state; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
	void *stack;
	unsigned in_iowait : 1;
};

#pragma clang attribute pop

/* Its layout is fixed. */
struct bpf_perf_event_data {
	struct pt_regs regs;
	uint64_t sample_period;
	uint64_t addr;
};

/* Whether the system call that it is in has the numbers of the 32-bit interface. */
static inline bool is_in_foreign_syscall(const struct task_struct___kernel *task)
{
	return task->thread_info.status & TS_COMPAT;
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
