// The program's own options for AddressSanitizer hold: here it does not mind a leak.
// flags: -fsanitize=address
// modes: plain
// calls: mix=10
#include "scenario.h"

static void *volatile kept;

const char *__asan_default_options(void) // NOLINT: the runtime's name
{
	return "detect_leaks=0";
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		kept = malloc(mix(i) % 9 + 1);
	return 0;
}
