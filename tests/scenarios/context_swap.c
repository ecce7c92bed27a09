// Three swapcontext coroutines, each suspended with traced frames on its own stack.
// modes: every
// calls: body=3 give_way=60 resume=63 mix=60
// calls-within: body mix=60 give_way=60 resume=0
#include "scenario.h"

#include <ucontext.h>

static ucontext_t scheduler, tasks[3];
static char stacks[3][65536];
static unsigned sum, switches;

TRACED void give_way(int id)
{
	swapcontext(&tasks[id], &scheduler);
	sum += id;
}

TRACED void body(int id)
{
	for (int i = 0; i < 20; i++) {
		sum = mix(sum);
		give_way(id);
	}
}

TRACED void resume(int id)
{
	swapcontext(&scheduler, &tasks[id]);
	switches++;
}

static void prepare(int id)
{
	getcontext(&tasks[id]);
	tasks[id].uc_stack = (stack_t){ .ss_sp = stacks[id], .ss_size = sizeof stacks[id] };
	tasks[id].uc_link = &scheduler;
	makecontext(&tasks[id], (void (*)(void))body, 1, id);
}

int main(void)
{
	for (int id = 0; id < 3; id++)
		prepare(id);
	for (int turn = 0; turn < 63; turn++)
		resume(turn % 3);
	printf("sum %u switches %u\n", sum, switches);
	return 0;
}
