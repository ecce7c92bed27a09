// A nested function finds its parent's frame in a register that no other call uses.
// compilers: gcc
// calls: total=1 mix=1000
#include "scenario.h"

TRACED unsigned total(unsigned sum)
{
#ifndef __clang__
	OPAQUE void add(unsigned x)
	{
		sum += mix(x);
	}

	for (int i = 0; i < 1000; i++)
		add(i);
#endif
	return sum;
}

int main(void)
{
	SAY("sum %u\n", total(1));
	return 0;
}
