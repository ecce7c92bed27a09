/* The part of arch_remote.h that is particular to x86-64. */
#pragma once

#include <linux/audit.h>
#include <sys/user.h>

#define ARCH_REMOTE_AUDIT AUDIT_ARCH_X86_64
#define ARCH_REPLAYS_CALLS false

/* System calls that wait, and that newer architectures do without, each with a comma. */
#define ARCH_OLD_WAITS SYS_poll, SYS_select, SYS_epoll_wait, SYS_pause,

/* What /proc/PID/status says of a thread whose return addresses the processor checks. */
#define ARCH_SHADOW_STACK_FIELD "x86_Thread_features:"
#define ARCH_SHADOW_STACK_WORD "shstk"

struct arch_thread {
	struct user_regs_struct registers;
};
