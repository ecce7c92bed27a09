// Children of vfork make calls on their parent's stack, and leave by _exit or exec from inside one.
// calls: spawn=20 leave=20 churn=41 mix=401000
#include "scenario.h"

TRACED void leave(int by_exec)
{
	churn(10000);
	if (by_exec)
		execl("/bin/true", "true", (char *)NULL);
	_exit(by_exec);
}

TRACED unsigned spawn(int by_exec)
{
	pid_t child = vfork();

	if (child == 0)
		leave(by_exec);
	await_child(child);
	return churn(10000) + 1;
}

int main(void)
{
	unsigned sum = churn(1000);

	for (int i = 0; i < 20; i++)
		sum += spawn(i % 2);
	SAY("sum %u\n", sum);
	return 0;
}
