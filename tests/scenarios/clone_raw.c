// Children made behind libc's back, with memory of their own: by clone() and by system calls.
// calls: child_work=3 churn=4 mix=400000
#include "scenario.h"

#include <linux/sched.h>
#include <sched.h>
#include <sys/syscall.h>

static _Alignas(16) char stack[1 << 16];

TRACED int child_work(void *name)
{
	SAY("%s %u\n", (char *)name, churn(100000));
	return 0;
}

UNSEEN void finish(long child, char *name)
{
	if (child == 0)
		_exit(child_work(name));
	await_child(child);
}

int main(void)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD };

	await_child(clone(child_work, stack + sizeof(stack), SIGCHLD, "clone"));
	finish(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), "the clone system call");

	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));

	finish(child < 0 ? _Fork() : child, "clone3, or _Fork");
	SAY("parent %u\n", churn(100000));
	return 0;
}
