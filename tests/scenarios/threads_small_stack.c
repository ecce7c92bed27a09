// Threads on the smallest stack allowed, with 4 KiB of it in use while they make many calls.
// calls: worker=4 with_buffer=4 mix=80000
#include "scenario.h"

#include <limits.h>

TRACED unsigned with_buffer(unsigned sum)
{
	volatile unsigned buffer[1024] = { 0 };
	for (int i = 0; i < 20000; i++) {
		sum = mix(sum + buffer[i % 1024]);
		buffer[i % 1024] = sum;
	}
	return sum;
}

TRACED void *worker(void *sum)
{
	*(unsigned *)sum = with_buffer(*(unsigned *)sum);
	return NULL;
}

int main(void)
{
	pthread_attr_t attributes;
	unsigned sum = 1;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	for (int i = 0; i < 4; i++) {
		pthread_t thread;
		if (pthread_create(&thread, &attributes, worker, &sum) != 0)
			return 1;
		pthread_join(thread, NULL);
	}
	printf("sum %u\n", sum);
	return 0;
}
