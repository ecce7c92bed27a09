// Calls made before main, after main, and from thread-local and key destructors (two rounds).
// calls: before_main=1 worker=3 local_gone=3 key_gone=6 on_exit_list=1 after_main=1
#include "scenario.h"

static pthread_key_t key;
static int first_round, second_round;

TRACED __attribute__((constructor)) void before_main()
{
	printf("%s %d\n", __func__, 1);
}

TRACED __attribute__((destructor)) void after_main()
{
	printf("%s %d\n", __func__, 2);
}

TRACED void on_exit_list()
{
	printf("%s %d\n", __func__, 3);
}

TRACED void local_gone(int value)
{
	printf("%s %d\n", __func__, value);
}

TRACED void key_gone(void *round)
{
	printf("%s %d\n", __func__, round == &first_round);
	if (round == &first_round)
		pthread_setspecific(key, &second_round);
}

struct Local {
	int value = 0;
	~Local()
	{
		local_gone(value);
	}
};

TRACED void *worker(void *)
{
	thread_local Local local;
	local.value = 4;
	pthread_setspecific(key, &first_round);
	return nullptr;
}

int main()
{
	atexit(on_exit_list);
	pthread_key_create(&key, key_gone);
	for (int i = 0; i < 3; i++) {
		pthread_t thread;
		pthread_create(&thread, nullptr, worker, nullptr);
		pthread_join(thread, nullptr);
	}
}
