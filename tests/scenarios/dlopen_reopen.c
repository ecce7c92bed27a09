// Loads and unloads a library three times, the last time at another address.
// calls: lib_start=3 lib_step=30 lib_stop=3
// library: opened
#include "scenario.h"

#include <dlfcn.h>
#include <sys/mman.h>

#ifdef LIBRARY
static volatile unsigned state; // or clang runs the constructor at compile time

TRACED_LOCAL __attribute__((constructor)) void lib_start(void)
{
	state = 17;
}

TRACED_LOCAL __attribute__((destructor)) void lib_stop(void)
{
	printf("unloaded at %u\n", state);
}

TRACED unsigned lib_step(unsigned x)
{
	return state = state * 1000003 + x % 1000;
}
#else
int main(int argc, char **argv)
{
	unsigned sum = argc;

	for (int round = 0; round < 3; round++) {
		Dl_info where;
		void *library = dlopen(argv[1], RTLD_LAZY);
		if (!library)
			return 1;
		unsigned (*step)(unsigned) = dlsym(library, "lib_step");
		for (int i = 0; i < 10; i++)
			sum = step(sum);
		dladdr(step, &where);
		dlclose(library);
		if (round == 1)
			mmap(where.dli_fbase, 4096, PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	}
	printf("sum %u\n", sum);
	return 0;
}
#endif
