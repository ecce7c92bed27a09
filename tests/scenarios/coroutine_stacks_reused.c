// Hundreds of coroutines on the heap are abandoned halfway, and new ones get their stacks.
// calls: body=1500 give_way=7500 resume=7500 mix=7500
// calls-within: give_way mix=0 body=0 resume=0
#include "coroutines.h"

#define COUNT 500

static struct coroutine tasks[COUNT];

int main(void)
{
	for (volatile int generation = 0; generation < 3; generation++) {
		for (volatile int i = 0; i < COUNT; i++)
			START(&tasks[i], malloc(STACK_BYTES));
		for (int turn = 0; turn < COUNT * ROUNDS / 2; turn++)
			resume(&tasks[turn % COUNT]);
		for (int i = 0; i < COUNT; i++)
			free(tasks[i].own.uc_stack.ss_sp);
	}
	SAY("sum %u\n", tasks[0].sum);
	return 0;
}
