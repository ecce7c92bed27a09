// A sandboxed process forks, and its child makes calls.
// calls: churn=2 mix=2000000
// modes: usual -uprobe
#include "sandbox.h"

int main(void)
{
	ALLOW_ONLY(SYS_clone, SYS_set_robust_list, SYS_wait4);

	pid_t child = fork();

	if (child != 0)
		await_child(child);
	SAY("sum %u\n", churn(1000000));
	_exit(0);
}
