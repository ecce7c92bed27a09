// Recursion a million frames deep, on a stack that is large enough.
// calls: descend=1000000 mix=1000000
// modes: usual -uprobe
// calls-within: descend mix=1000000
#include "scenario.h"

TRACED unsigned descend(unsigned depth)
{
	return mix(depth > 1 ? descend(depth - 1) : 0) ^ depth;
}

TRACED void *worker(void *unused)
{
	SAY("sum %u\n", descend(1000000));
	return unused;
}

int main(void)
{
	set_thread_stacks(128 << 20);
	run_threads(1, worker);
	return 0;
}
