// Over-aligned locals beside a VLA or alloca: the prologue realigns and copies the return address.
// modes: every
// calls: with_array=50 with_alloca=50 fill=200
#include "scenario.h"

#include <alloca.h>
#include <stdint.h>

TRACED unsigned fill(unsigned char *bytes, int count, unsigned alignment)
{
	unsigned sum = (uintptr_t)bytes % alignment;
	for (int i = 0; i < count; i++)
		sum += bytes[i] = i * 7;
	return sum;
}

TRACED unsigned with_array(int count, int b, int c, int d, int e, int f, int on_stack, int last)
{
	_Alignas(64) unsigned char aligned[64];
	unsigned char variable[count];
	return fill(aligned, 64, 64) + fill(variable, count, 1) + b + c + d + e + f +
	       on_stack * last;
}

TRACED unsigned with_alloca(int count)
{
	_Alignas(256) unsigned char aligned[32];
	return fill(aligned, 32, 256) + fill(alloca(count), count, 1);
}

int main(void)
{
	unsigned sum = 0;
	for (int i = 1; i <= 50; i++)
		sum += with_array(i, 2, 3, 4, 5, 6, i, 8) + with_alloca(i * 3);
	printf("sum %u\n", sum);
	return 0;
}
