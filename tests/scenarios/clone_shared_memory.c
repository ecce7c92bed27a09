// A CLONE_VM child has its parent's thread-local storage, and runs at the same time as its parent.
// calls: child_work=1 churn=2 mix=600000
#include "scenario.h"

#include <sched.h>

static _Alignas(16) char stack[1 << 16];

TRACED int child_work(void *sum)
{
	*(unsigned *)sum = churn(300000);
	return 0;
}

int main(void)
{
	unsigned theirs = 0;
	pid_t child = clone(child_work, stack + sizeof(stack), CLONE_VM | SIGCHLD, &theirs);
	unsigned mine = churn(300000);

	await_child(child);
	SAY("sums %u %u\n", mine, theirs);
	return 0;
}
