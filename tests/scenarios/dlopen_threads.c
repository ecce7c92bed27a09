// Threads open and close one library at once, between their other calls.
// library: opened
// calls: worker=4 lib_step=400 mix=400000
#include "plugin.h"

#ifndef LIBRARY
static const char *path;

TRACED void *worker(void *unused)
{
	for (int i = 0; i < 100; i++)
		step_once(path, churn(1000));
	return unused;
}

int main(int argc, char **argv)
{
	path = argv[argc - 1];
	run_threads(4, worker);
	SAY("done\n");
	return 0;
}
#endif
