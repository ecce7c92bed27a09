// getcontext() and a cleanup handler's setjmp return again, with no longjmp that could be seen.
// calls: go_back=3 on_cancel=1 mix=4
// modes: pg plain
#include "scenario.h"

#include <pthread.h>
#include <ucontext.h>

static ucontext_t again;
static volatile unsigned sum, rounds;

TRACED void go_back(void)
{
	sum = mix(sum);
	setcontext(&again);
}

TRACED void on_cancel(void *unused)
{
	sum = mix(sum + !unused);
}

TRACED void *work(void *unused)
{
	pthread_cleanup_push(on_cancel, unused);
	pthread_exit(NULL);
	pthread_cleanup_pop(0);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
	getcontext(&again);
	if (rounds++ < 3)
		go_back();
	SAY("sum %u\n", sum);
	return 0;
}
