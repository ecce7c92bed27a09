// pthread_cancel of a blocked thread must run its destructors and cleanup handlers.
// calls: worker=8 block=8 release=8 cleanup=8
#include "scenario.h"

#include <semaphore.h>

static sem_t ready;
static int released, cleaned;

TRACED void release(int amount)
{
	released += amount * 1000;
}

TRACED void cleanup(void *counter)
{
	*static_cast<int *>(counter) += 1000;
}

struct Guard {
	~Guard()
	{
		release(1);
	}
};

TRACED void block()
{
	Guard guard;
	sem_post(&ready);
	for (;;)
		pause();
}

TRACED void *worker(void *)
{
	pthread_cleanup_push(cleanup, &cleaned);
	block();
	pthread_cleanup_pop(0);
	return nullptr;
}

int main()
{
	int cancelled = 0;
	sem_init(&ready, 0, 0);
	for (int i = 0; i < 8; i++) {
		pthread_t thread;
		void *value;
		pthread_create(&thread, nullptr, worker, nullptr);
		while (sem_wait(&ready) != 0)
			continue;
		pthread_cancel(thread);
		pthread_join(thread, &value);
		cancelled += value == PTHREAD_CANCELED;
	}
	printf("cancelled %d released %d cleaned %d\n", cancelled, released, cleaned);
}
