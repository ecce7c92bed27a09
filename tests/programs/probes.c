/* SDT probes with arguments in every kind of place. With -DLIBRARY, a library that has one. */
#define _GNU_SOURCE
#define _SDT_HAS_SEMAPHORES                                                   \
	1 /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) \
	   */
#include <dlfcn.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define SEMAPHORE(name)                    \
	__attribute__((section(".probes"), \
		       visibility("hidden"))) volatile unsigned short name##_semaphore

#ifdef LIBRARY

SEMAPHORE(plugin_hello);

void greet(int times)
{
	STAP_PROBE1(plugin, hello, times);
}

#else

SEMAPHORE(shop_open);
SEMAPHORE(shop_sale);
SEMAPHORE(shop_stock);
SEMAPHORE(shop_costly);

struct shelf {
	long spare;
	short count;
	double weight;
} shelves[2] = { { 0, -7, 1.5 }, { 0, 9, 2.5 } };

/* Its probe lies where a patch would. */
TRACED void open_shop(void)
{
	STAP_PROBE(shop, open);
}

TRACED void sell(int amount, unsigned char kind, const struct shelf *shelf)
{
	getppid();
	STAP_PROBE4(shop, sale, amount, kind, shelf->count, 42);
	STAP_PROBE2(shop, stock, shelves[1].count, shelves[1].weight);
	if (shop_costly_semaphore) {
		puts("somebody listens");
		STAP_PROBE(shop, costly);
	}
}

int main(int count, char **arguments)
{
	open_shop();
	sell(-3, 200, shelves);
	fflush(stdout);
	if (!fork()) {
		open_shop();
		sell(4, 1, shelves + 1);
		return 0;
	}
	wait(NULL);
	if (count > 1)
		((void (*)(int))dlsym(dlopen(arguments[1], RTLD_NOW), "greet"))(5);
	return 0;
}

#endif
