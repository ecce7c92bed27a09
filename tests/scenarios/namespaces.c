// A container's first process: new user and pid namespaces, a thread, and an exec.
// calls: worker=3 mix=300000
#include "scenario.h"

#include <sched.h>

TRACED void *worker(void *unused)
{
	SAY("pid %d %u\n", getpid(), churn(100000));
	return unused;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		worker(NULL);
		_exit(0);
	}
	skip_unless(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0, "a user namespace");

	pid_t child = fork();

	if (child == 0) {
		worker(NULL);
		run_threads(1, worker);
		execl(argv[0], argv[0], "again", (char *)NULL);
		_exit(1);
	}
	await_child(child);
	_exit(0);
}
