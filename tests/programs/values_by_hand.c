/* Functions to describe on the command line, or by prototypes. */
#include "scenario.h"

#include <fcntl.h>
#include <sched.h>

struct pair {
	int count;
	double weight;
};

long level;

TRACED long many(long a, const char *b, char c, void *d, long e, long f, long g, long h)
{
	return a + *b + c + !d + e + f + g + h;
}

TRACED long double floats(float a, double b, long double c)
{
	return a + b + c;
}

TRACED struct pair paired(struct pair pair, int mode, int state)
{
	pair.count += mode + state;
	return pair;
}

TRACED void raise_level(void)
{
	level += 42;
}

/* Returns whether the machine has that CPU to give. */
TRACED int move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return !sched_setaffinity(0, sizeof(set), &set);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		skip_unless(move_to(0) && move_to(1), "a second CPU");
	many(-2, "text", 'c', (void *)raise_level, 0x1ff, 1 << 20, 7, 8); /* the call site */
	REQUIRE(floats(1.5f, 2.5, 3.5L) == 7.5L);
	paired((struct pair){ 1, 0.5 }, 5, 1);
	raise_level();
	churn(3);
	return open("/no/such/file", O_WRONLY | O_CLOEXEC) != -1;
}
