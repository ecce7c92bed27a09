// A service gives up root, and then starts a thread, forks and executes itself.
// calls: worker=4 mix=400000
#include "scenario.h"

#define NOBODY 65534

TRACED void *worker(void *unused)
{
	SAY("user %d %u\n", getuid(), churn(100000));
	return unused;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		worker(NULL);
		_exit(0);
	}
	skip_unless(setgid(NOBODY) == 0 && setuid(NOBODY) == 0, "changing to another user");
	run_threads(1, worker);

	pid_t child = fork();

	if (child != 0)
		await_child(child);
	worker(NULL);
	if (child == 0)
		_exit(0);
	stop_profiling();
	execl(argv[0], argv[0], "again", (char *)NULL);
	return 1;
}
