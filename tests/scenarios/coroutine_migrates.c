// A coroutine is resumed by a new thread each time, so its calls return on other threads than
// made them.
// calls: worker=11 body=1 give_way=10 resume=11 mix=10
// calls-within: body mix=10 give_way=10 resume=0 worker=0
#include "coroutines.h"

static struct coroutine task;

TRACED void *worker(void *unused)
{
	resume(&task);
	return unused;
}

int main(void)
{
	START(&task, malloc(STACK_BYTES));
	for (int turn = 0; turn <= ROUNDS; turn++)
		run_threads(1, worker);
	SAY("sum %u\n", task.sum);
	return 0;
}
