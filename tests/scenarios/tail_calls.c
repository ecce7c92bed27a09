// A chain of 100,000 tail calls in one stack frame, and tail calls through a pointer.
// modes: every -cyg
// calls: ping=50001 pong=50000 dispatch=100 mix=101
// calls-within: ping pong=50000 mix=1 dispatch=0
#include "scenario.h"

unsigned pong(unsigned left, unsigned sum);

TRACED unsigned ping(unsigned left, unsigned sum)
{
	sum = sum * 1009 + 1;
	return left ? pong(left - 1, sum) : mix(sum);
}

TRACED unsigned pong(unsigned left, unsigned sum)
{
	return ping(left, sum * 1013 + 2);
}

TRACED unsigned dispatch(unsigned (*function)(unsigned), unsigned value)
{
	return function(value * 1019);
}

int main(void)
{
	unsigned sum = ping(50000, 0);
	for (int i = 0; i < 100; i++)
		sum = dispatch(mix, sum);
	printf("sum %u\n", sum);
	return 0;
}
