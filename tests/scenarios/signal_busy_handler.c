// Handlers that interrupt a hook make more calls than a buffer holds before they return.
// calls: on_timer=20 churn=20 mix=6000000
// modes: usual -uprobe
// calls-within: on_timer mix=6000000 count_up=0
#include "scenario.h"

#ifndef CALLS
#define CALLS 300000
#endif

static volatile sig_atomic_t ticks;

TRACED long count_up(long count)
{
	return count * 1000003 / 1000003 + 1;
}

TRACED void on_timer(int number)
{
	(void)number;
	churn(CALLS);
	if (++ticks < 20)
		ualarm(200, 0);
}

int main(void)
{
	long count = 0;

	signal(SIGALRM, on_timer);
	ualarm(200, 0);
	while (ticks < 20)
		count = count_up(count);
	fprintf(stderr, "calls: count_up=%ld\n", count);
	return 0;
}
