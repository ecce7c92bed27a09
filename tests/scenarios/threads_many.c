// 1,000 short-lived threads, 20 at a time.
// calls: worker=1000 mix=10000
#include "scenario.h"

TRACED void *worker(void *slot)
{
	unsigned *value = slot;
	for (int i = 0; i < 10; i++)
		*value = mix(*value);
	return NULL;
}

int main(void)
{
	pthread_t threads[20];
	unsigned values[20], sum = 0;

	for (int batch = 0; batch < 50; batch++) {
		for (int i = 0; i < 20; i++) {
			values[i] = batch * 20 + i;
			if (pthread_create(&threads[i], NULL, worker, &values[i]) != 0)
				return 1;
		}
		for (int i = 0; i < 20; i++) {
			pthread_join(threads[i], NULL);
			sum += values[i];
		}
	}
	printf("sum %u\n", sum);
	return 0;
}
