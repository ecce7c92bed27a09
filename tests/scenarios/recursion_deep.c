// Recursion 50,000 frames deep, which fits easily in the default stack.
// calls: descend=50000 mix=50000
#include "scenario.h"

TRACED unsigned descend(unsigned depth)
{
	unsigned below = depth > 1 ? descend(depth - 1) : 0;
	return mix(below) ^ depth;
}

int main(void)
{
	printf("sum %u\n", descend(50000));
	return 0;
}
