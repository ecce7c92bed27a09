// Loops that jump back to a function's first byte, or into its first five bytes.
// flags: -Os
// modes: every
// calls: shrink=20 digits=20
#include "scenario.h"

TRACED void shrink(volatile unsigned *value)
{
	do
		*value = *value / 2;
	while (*value > 1000);
}

TRACED unsigned digits(unsigned long value)
{
	unsigned count = 0;
	do {
		count++;
		value >>= 3;
	} while (value);
	return count;
}

int main(void)
{
	unsigned sum = 0;

	for (unsigned i = 1; i <= 20; i++) {
		unsigned value = i * 1000003;
		sum += digits(value);
		shrink(&value);
		sum += value;
	}
	printf("sum %u\n", sum);
	return 0;
}
