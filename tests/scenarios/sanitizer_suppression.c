// LeakSanitizer forgives a leak by a caller's name, which it finds by frame pointers.
// flags: -fsanitize=address -fno-omit-frame-pointer
// modes: pg plain
// calls: known_leak=1 relay=1 leak=1
#include "scenario.h"

static void *volatile kept;

const char *__lsan_default_suppressions(void) // NOLINT: the runtime's name
{
	return "leak:known_leak";
}

TRACED int leak(void)
{
	for (int i = 0; i < 10; i++)
		kept = malloc(9);
	return 0;
}

TRACED int relay(void)
{
	return leak() * 3;
}

TRACED int known_leak(void)
{
	return relay() * 5;
}

int main(void)
{
	return known_leak();
}
