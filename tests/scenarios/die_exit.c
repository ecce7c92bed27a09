// Leaves by _exit from inside a traced call, so no exit handler can flush the trace.
// calls: mix=1000 finish=1
// status: 7
#include "scenario.h"

TRACED void finish(unsigned sum)
{
	printf("sum %u\n", sum);
	fflush(stdout);
	_exit(7);
}

int main(void)
{
	unsigned sum = 0;
	for (int i = 0; i < 1000; i++)
		sum = mix(sum);
	finish(sum);
	return 0;
}
