// With 256 MiB of address space, runs eight small threads and allocates 160 MiB.
// calls: worker=8 mix=8000
#include "scenario.h"

#include <sys/resource.h>

static pthread_barrier_t worked, allocated;

TRACED void *worker(void *sum)
{
	for (int i = 0; i < 1000; i++)
		*(unsigned *)sum = mix(*(unsigned *)sum);
	pthread_barrier_wait(&worked);
	pthread_barrier_wait(&allocated);
	return NULL;
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_t threads[8];
	unsigned sums[8] = { 1, 2, 3, 4, 5, 6, 7, 8 };

	setrlimit(RLIMIT_AS, &(struct rlimit){ 256 << 20, 256 << 20 });
	pthread_barrier_init(&worked, NULL, 9);
	pthread_barrier_init(&allocated, NULL, 9);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	for (int i = 0; i < 8; i++)
		if (pthread_create(&threads[i], &attributes, worker, &sums[i]) != 0)
			return 1;
	pthread_barrier_wait(&worked);
	void *volatile block = malloc(160 << 20);
	printf("allocated %d\n", block != NULL);
	free(block);
	pthread_barrier_wait(&allocated);
	for (int i = 0; i < 8; i++)
		pthread_join(threads[i], NULL);
	printf("sums %u %u\n", sums[0], sums[7]);
	return 0;
}
