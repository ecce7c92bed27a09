// Aborts while a second thread, its calls made, is blocked inside a traced function.
// calls: mix=2000 bystander=1 finish=1
// status: 134
#include "scenario.h"

#include <sys/resource.h>

static pthread_barrier_t done;

TRACED void *bystander(void *result)
{
	for (int i = 0; i < 1000; i++)
		*(unsigned *)result = mix(*(unsigned *)result);
	pthread_barrier_wait(&done);
	for (;;)
		pause();
	return NULL;
}

TRACED void finish(unsigned sum)
{
	printf("sum %u\n", sum);
	fflush(stdout);
	abort();
}

int main(void)
{
	pthread_t thread;
	unsigned sum = 0;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	pthread_barrier_init(&done, NULL, 2);
	pthread_create(&thread, NULL, bystander, &sum);
	pthread_barrier_wait(&done);
	for (int i = 0; i < 1000; i++)
		sum = mix(sum);
	finish(sum);
	return 0;
}
