/* The part of arch_remote.h that is particular to aarch64. */
#pragma once

#include <linux/audit.h>
#include <sys/user.h>

#define ARCH_REMOTE_AUDIT AUDIT_ARCH_AARCH64
#define ARCH_REPLAYS_CALLS true

/* System calls that wait, and that newer architectures do without, each with a comma. */
#define ARCH_OLD_WAITS

/* /proc/PID/status does not tell of a shadow stack. arch_detour_is_possible() asks ptrace. */
#define ARCH_SHADOW_STACK_FIELD ""
#define ARCH_SHADOW_STACK_WORD ""

struct arch_thread {
	struct user_regs_struct registers;
	uint64_t pointer; /* tpidr_el0 */

	enum {
		CALL_NONE,
		CALL_AHEAD, /* it stands at the svc, perhaps to repeat it */
		CALL_BEHIND, /* the kernel is done with it, and its first argument is known */
		CALL_LEAVING, /* the kernel has yet to look at the result */
	} stage;
	long number; /* from CALL_BEHIND on */
	uint64_t first_argument; /* which the result has replaced */
	long first_number; /* before the kernel made it restart_syscall */
};

/* For this folder alone. */
#define CALL_NUMBER_REGISTER 8
#define OP_SVC 0xd4000001u

/* Each takes one of ptrace's sets of registers. Returns how many bytes it has read, or 0. */
size_t register_set_read(pid_t tid, int set, void *bytes, size_t size);
bool register_set_write(pid_t tid, int set, const void *bytes, size_t size);

/* Which system call the kernel takes it to be in, or ARCH_NO_SYSCALL. */
bool set_call_number(pid_t tid, long number);

/* The instruction at @address, or 0. */
uint32_t peek_instruction(pid_t tid, uint64_t address);
