// Library calls through a read-only GOT with no PLT; function addresses must still compare equal.
// flags: -fno-plt -Wl,-z,now -Wl,-z,relro
// calls: parse=100 same_function=1
#include "scenario.h"

#include <dlfcn.h>

static long (*volatile stored)(const char *, char **, int) = strtol;

TRACED long parse(const char *text, int base)
{
	return strtol(text, NULL, base) + 1;
}

TRACED void same_function(void)
{
	printf("stored %d looked up %d\n", stored == strtol,
	       dlsym(RTLD_DEFAULT, "strtol") == strtol);
}

int main(void)
{
	long sum = 0;
	for (int i = 0; i < 100; i++)
		sum += parse("101", 2 + i % 30);
	printf("sum %ld\n", sum);
	same_function();
	return 0;
}
