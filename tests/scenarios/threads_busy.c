// More threads than cores make calls as fast as they can.
// calls: worker=8 mix=4000000
// modes: usual -uprobe
#include "scenario.h"

TRACED void *worker(void *unused)
{
	SAY("sum %u\n", churn(500000));
	return unused;
}

int main(void)
{
	run_threads(8, worker);
	return 0;
}
