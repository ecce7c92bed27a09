// The coroutines' stacks lie inside main's frame, above the frames that resume them.
// calls: body=2 give_way=20 resume=22 mix=20
// calls-within: body mix=20 give_way=20 resume=0
#include "coroutines.h"

int main(void)
{
	char stacks[2][STACK_BYTES];
	struct coroutine tasks[2];

	START(&tasks[0], stacks[0]);
	START(&tasks[1], stacks[1]);
	for (int turn = 0; turn < 2 * (ROUNDS + 1); turn++)
		resume(&tasks[turn % 2]);
	SAY("sums %u %u\n", tasks[0].sum, tasks[1].sum);
	return 0;
}
