/* Static functions whose parameters the optimiser removes, so that the others change registers. */
#include <stdio.h>

static __attribute__((noinline)) int scaled(int unused, int factor, int value)
{
	(void)unused;
	return printf("%d\n", factor * value);
}

int main(int argc, char **argv)
{
	(void)argv;
	return scaled(argc + 10, 7, argc + 20) + scaled(argc + 30, 7, argc + 40) != 8;
}
