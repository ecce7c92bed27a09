// Crashes on the first instruction of a function. The trace has every call, and the open stack.
// calls: mix=1 finish=1 load=1
// status: 139
#include "scenario.h"

TRACED long load(const long *pointer)
{
	return *pointer * 1000003;
}

TRACED long finish(const long *pointer)
{
	return load(pointer) + 1;
}

int main(void)
{
	SAY("sum %u\n", mix(1));
	return finish(NULL) != 0;
}
