/* probed FUNCTION COUNT calls one of three functions, and prints the nanoseconds that a call took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TRACED __attribute__((noinline, optimize("no-shrink-wrap", "no-optimize-sibling-calls")))

/* Each function starts with a push, which the kernel emulates: the best case for any tracer. */
#define SAVE_A_REGISTER() __asm__ volatile("" ::: "rbx")

static volatile unsigned sink;

static void count_one(void)
{
	sink++;
}

static void (*volatile callback)(void) = count_one;

/* A uretprobe is safe here. */
TRACED void leaf(unsigned number)
{
	SAVE_A_REGISTER();
	if (number % 2)
		sink = number;
}

/* Nothing is known about what these call. Only the second's callers are known. */
TRACED void handler(unsigned number)
{
	SAVE_A_REGISTER();
	callback();
	sink = number;
}

TRACED void helper(unsigned number)
{
	SAVE_A_REGISTER();
	callback();
	sink = number + 1;
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	unsigned count = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
	void (*volatile function)(unsigned) = count && !strcmp(argv[1], "leaf") ? leaf : handler;
	double start_ns = now_ns();

	if (!count)
		return 2;
	if (!strcmp(argv[1], "helper"))
		for (unsigned number = 0; number < count; number++)
			helper(number);
	else
		for (unsigned number = 0; number < count; number++)
			function(number);
	fprintf(stderr, "took %.0f\n", (now_ns() - start_ns) / count);
	return 0;
}
