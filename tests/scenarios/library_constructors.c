// A linked library's constructor runs before the executable's, starts a thread, and calls back.
// flags: -rdynamic
// library: linked
// calls: lib_start=1 lib_worker=1 lib_stop=1 lib_sum=1 mix=30
#include "scenario.h"

unsigned lib_sum(void);

#ifdef LIBRARY
unsigned churn(unsigned count);

static unsigned sum;

TRACED_LOCAL void *lib_worker(void *unused)
{
	sum += churn(10);
	return unused;
}

TRACED_LOCAL __attribute__((constructor)) void lib_start(void)
{
	sum = churn(10);
	run_threads(1, lib_worker);
}

TRACED_LOCAL __attribute__((destructor)) void lib_stop(void)
{
	SAY("stop %u\n", churn(10));
}

TRACED unsigned lib_sum(void)
{
	return sum;
}
#else
int main(void)
{
	SAY("sum %u\n", lib_sum());
	return 0;
}
#endif
