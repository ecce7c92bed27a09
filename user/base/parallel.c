/* Starts threads for one job, which take its items in turn. */
#include "user/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

/* For the demangler. Under `ulimit -s unlimited`, glibc would give a thread a quarter of this. */
#define STACK_BYTES (8u << 20)

struct work {
	void (*job)(void *context, size_t item);
	void *context;
	size_t count;
	atomic_size_t next;
};

size_t usable_cpus(void)
{
	cpu_set_t cpus;

	/* It fails where there are more than a set holds. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : (size_t)CPU_COUNT(&cpus);
}

static void *take_items(void *argument)
{
	struct work *work = argument;

	for (size_t item; (item = work->next++) < work->count;)
		work->job(work->context, item);
	return NULL;
}

void run_in_parallel(size_t count, void (*job)(void *context, size_t item), void *context)
{
	const size_t wanted = count > 1 ? MIN(count, MIN(usable_cpus(), PARALLEL_LIMIT)) - 1 : 0;
	struct work work = { job, context, count, 1 };
	pthread_t threads[PARALLEL_LIMIT];
	pthread_attr_t attributes;
	size_t started = 0;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	while (started < wanted &&
	       !pthread_create(&threads[started], &attributes, take_items, &work))
		started++;
	pthread_attr_destroy(&attributes);
	if (count)
		job(context, 0);
	take_items(&work);
	while (started)
		pthread_join(threads[--started], NULL);
}
