// Cancels threads at whatever instruction they have reached. Their destructors must still run.
// modes: plain
// calls: spin=100 finish=100
#include "scenario.h"

#include <semaphore.h>

static sem_t started;
static int finished;

TRACED void finish()
{
	finished++;
}

struct Guard {
	~Guard()
	{
		finish();
	}
};

TRACED void spin()
{
	sem_post(&started);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr); // NOLINT(cert-pos47-c)
	for (unsigned sum = 0;;)
		sum = mix(sum);
}

static void *work(void *)
{
	void (*volatile may_throw)() = spin;
	Guard guard;

	may_throw();
	return nullptr;
}

int main()
{
	sem_init(&started, 0, 0);
	for (int i = 0; i < 100; i++) {
		pthread_t thread;

		REQUIRE(pthread_create(&thread, nullptr, work, nullptr) == 0);
		sem_wait(&started);
		usleep(100);
		pthread_cancel(thread);
		pthread_join(thread, nullptr);
	}
	REQUIRE(finished == 100);
}
