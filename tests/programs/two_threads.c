/* The first thread calls mix() 10 times, and then a second one 20 times. */
#include "scenario.h"

TRACED void *worker(void *unused)
{
	churn(20);
	SAY("%d\n", gettid());
	return unused;
}

int main(void)
{
	churn(10);
	run_threads(1, worker);
	return 0;
}
