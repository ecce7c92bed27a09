/* Calls that do next to nothing, so that all of a tracer's cost shows. */
#pragma once

#define FIB_ROUND 24 /* makes 150,049 calls */

__attribute__((noipa)) static unsigned fib(unsigned n)
{
	if (n < 2)
		return n;

	unsigned sum = fib(n - 1) + fib(n - 2);

	/* Without this, the second call would become a loop. */
	__asm__("" : "+r"(sum));
	return sum;
}

static inline unsigned fib_rounds(long rounds)
{
	unsigned sum = 0;

	while (rounds--)
		sum += fib(FIB_ROUND);
	return sum;
}
