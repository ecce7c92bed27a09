// An executable at a fixed low address, with absolute operands and a PLT entry as a function's
// address.
// flags: -fno-pie -no-pie
// calls: look_up=100 apply=100
#include "scenario.h"

static unsigned table[4] = { 3, 5, 7, 11 };

TRACED unsigned look_up(unsigned long index)
{
	return table[index]++;
}

TRACED int apply(int (*function)(const char *), const char *text)
{
	return function(text) + 1;
}

int main(void)
{
	unsigned sum = 0;
	for (int i = 0; i < 100; i++)
		sum += look_up(i % 4) * apply(atoi, "41");
	printf("sum %u\n", sum);
	return 0;
}
