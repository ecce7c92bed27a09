// Threads fork while others are in the middle of their calls.
// calls: worker=4 churn=200 mix=400000
#include "scenario.h"

TRACED void *worker(void *unused)
{
	for (int i = 0; i < 25; i++) {
		pid_t child = fork();

		churn(2000);
		if (child == 0)
			_exit(0);
		await_child(child);
	}
	return unused;
}

int main(void)
{
	run_threads(4, worker);
	SAY("done\n");
	return 0;
}
