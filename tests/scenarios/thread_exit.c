// pthread_exit unwinds traced frames through cleanup handlers. The first thread leaves early too.
// flags: -fexceptions
// calls: worker=4 leave=5 cleanup=4 survivor=1 mix=1000
#include "scenario.h"

static pthread_t first;

TRACED void cleanup(void *text)
{
	SAY("%s\n", (char *)text);
}

TRACED void leave(void)
{
	pthread_exit(NULL);
}

TRACED void *worker(void *unused)
{
	pthread_cleanup_push(cleanup, "cleaned");
	leave();
	pthread_cleanup_pop(0);
	return unused;
}

TRACED void *survivor(void *unused)
{
	pthread_join(first, NULL);
	SAY("sum %u\n", churn(1000));
	return unused;
}

int main(void)
{
	pthread_t thread;

	run_threads(4, worker);
	first = pthread_self();
	pthread_create(&thread, NULL, survivor, NULL);
	leave();
	return 1;
}
