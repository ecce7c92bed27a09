// -Z leaves out the functions that are smaller.
// record: -Z 200
// calls: large=1 mix=0
#include "scenario.h"

TRACED unsigned large(void)
{
	volatile unsigned sum = 0;

#pragma GCC unroll 40
	for (int i = 0; i < 40; i++)
		sum = mix(sum + i);
	return sum;
}

int main(void)
{
	SAY("sum %u\n", large());
	return 0;
}
