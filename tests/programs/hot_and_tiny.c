/* Calls a function that is too short to patch, more often than uprobes could bear. */
#include "scenario.h"

TRACED void nothing(void)
{
}

TRACED void nothing_either(void)
{
}

int main(void)
{
	for (long count = 0; count < 100000000; count++)
		nothing();
	nothing_either();
	return 0;
}
