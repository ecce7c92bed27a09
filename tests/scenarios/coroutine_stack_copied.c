// Coroutines that take turns on one stack, by copying it. The trace says that it cannot nest them.
// calls: body=2 give_way=20 mix=20 resume=22
// modes: pg patchable plain -uprobe
// says: nested and timed wrongly
#include "coroutines.h"

static _Alignas(64) char stack[STACK_BYTES], saved[2][STACK_BYTES];

int main(void)
{
	static struct coroutine both[2];

	for (int id = 0; id < 2; id++) {
		START(&both[id], stack);
		memcpy(saved[id], stack, STACK_BYTES);
	}
	for (int turn = 0; turn < 2 * (ROUNDS + 1); turn++) {
		memcpy(stack, saved[turn % 2], STACK_BYTES);
		resume(&both[turn % 2]);
		memcpy(saved[turn % 2], stack, STACK_BYTES);
	}
	SAY("sums %u %u\n", both[0].sum, both[1].sum);
	return 0;
}
