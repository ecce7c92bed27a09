// longjmp over several traced frames, alternately to an inner and an outer jump buffer.
// flags: -D_FORTIFY_SOURCE=2
// modes: every
// calls: attempt=200 descend=1100 mix=200
// calls-within: attempt descend=1100 mix=0
#include "scenario.h"

#include <setjmp.h>

static jmp_buf outer, inner;
static volatile unsigned sum;

TRACED void descend(int depth, int round)
{
	if (depth > 0)
		descend(depth - 1, round);
	else if (round >= 0)
		longjmp(round % 2 ? outer : inner, 1);
	sum += 1000000;
}

TRACED void attempt(int round)
{
	if (setjmp(inner) == 0)
		descend(round % 10, round);
	sum += 1;
}

int main(void)
{
	for (volatile int round = 0; round < 200; round++) {
		if (setjmp(outer) == 0)
			attempt(round);
		sum = mix(sum);
	}
	printf("sum %u\n", sum);
	return 0;
}
