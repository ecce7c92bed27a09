/* Recursion on 16 threads at once. Takes a number of rounds for each and prints a checksum. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "fib.h"

#define THREADS 16

static long rounds;

static void *worker(void *sum)
{
	*(unsigned *)sum = fib_rounds(rounds);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	unsigned sums[THREADS], sum = 0;

	rounds = argc > 1 ? atol(argv[1]) : 1;
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, worker, &sums[i]) != 0)
			return 1;
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		sum += sums[i];
	}
	printf("checksum %08x\n", sum);
	return 0;
}
