// A library is loaded with the process's last free descriptor, and a thread starts with none.
// library: opened
// calls: lib_step=1 worker=1 mix=1000
#include "plugin.h"

#ifndef LIBRARY
#include <sys/resource.h>

TRACED void *worker(void *unused)
{
	SAY("sum %u\n", churn(1000));
	return unused;
}

int main(int argc, char **argv)
{
	closefrom(3);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4, 4 });
	SAY("step %u\n", step_once(argv[argc - 1], 1));
	REQUIRE(dup(0) == 3);
	run_threads(1, worker);
	_exit(0);
}
#endif
