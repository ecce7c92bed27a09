// 3,000 threads are alive at once, and each makes calls before and after all have started.
// modes: pg plain
// calls: worker=3000 mix=600000
#include "scenario.h"

#define THREADS 3000

static pthread_barrier_t all_started;

TRACED void *worker(void *unused)
{
	churn(100);
	pthread_barrier_wait(&all_started);
	churn(100);
	return unused;
}

int main(void)
{
	pthread_barrier_init(&all_started, NULL, THREADS);
	set_thread_stacks(64 << 10);
	run_threads(THREADS, worker);
	SAY("done\n");
	return 0;
}
