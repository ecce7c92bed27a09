// The cold part of a function has a symbol and an unwind entry, but is jumped to and not called.
// compilers: gcc
// modes: pg plain stripped
// calls: check=100 complain=10 check.cold=0
#include "scenario.h"

TRACED __attribute__((cold)) void complain(unsigned x)
{
	SAY("odd one %u\n", x);
}

TRACED unsigned check(unsigned x)
{
	unsigned mixed = mix(x);

	if (x % 10 == 0) {
		complain(x);
		mixed += mix(mixed);
	}
	return mix(mixed) + x;
}

int main(void)
{
	unsigned sum = 0;

	for (int i = 0; i < 100; i++)
		sum += check(i);
	SAY("sum %u\n", sum);
	return 0;
}
