// The heap of an executable at a fixed address grows by brk through all that is within 2 GiB of
// its code.
// flags: -fno-pie -no-pie
// calls: grow=40
#include "scenario.h"

TRACED int grow(void)
{
	return sbrk(64 << 20) != (void *)-1;
}

int main(void)
{
	int grown = 0;

	for (int i = 0; i < 40; i++)
		grown += grow();
	SAY("grew %d times\n", grown);
	return 0;
}
