// dlsym with RTLD_DEFAULT and RTLD_NEXT, whose answer depends on the return address.
// calls: lib_report=1 find=3 find_by_tail_call=3
// library: opened
#include "scenario.h"

#include <dlfcn.h>

#ifdef LIBRARY
TRACED_LOCAL int find(void *scope, const char *name)
{
	return dlsym(scope, name) != NULL;
}

TRACED_LOCAL void *find_by_tail_call(const char *name, void *scope)
{
	return dlsym(scope, name);
}

TRACED void lib_report(void)
{
	void *scopes[] = { RTLD_DEFAULT, RTLD_NEXT, RTLD_NEXT };
	const char *names[] = { "lib_report", "lib_report", "puts" };

	for (int i = 0; i < 3; i++) {
		int direct = find(scopes[i], names[i]);
		int tail = find_by_tail_call(names[i], scopes[i]) != NULL;
		printf("%s: direct %d tail %d\n", names[i], direct, tail);
	}
}
#else
int main(int argc, char **argv)
{
	void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
	if (!library)
		return 1;
	void (*report)(void) = dlsym(library, "lib_report");
	report();
	return 0;
}
#endif
