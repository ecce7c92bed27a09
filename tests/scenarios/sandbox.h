/* A seccomp filter that kills the process for any system call that is not on a list. */
#pragma once

#include "scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Applies to every thread. Returning from a signal handler, writing and exiting are allowed. */
#define ALLOW_ONLY(...) \
	allow_only((const int[]){ SYS_rt_sigreturn, SYS_write, SYS_exit_group, __VA_ARGS__, -1 })

UNSEEN void allow_only(const int *numbers)
{
	struct sock_filter code[64] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};
	struct sock_fprog filter = { 1, code };

	for (; *numbers >= 0; numbers++) {
		code[filter.len++] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, *numbers, 0, 1);
		code[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	}
	code[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);

	setvbuf(stdout, NULL, _IONBF, 0);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	skip_unless(
		!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter),
		"a seccomp filter");
}
