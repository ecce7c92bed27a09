// A library function names its caller: called directly, by a tail call, and through a wrapper.
// flags: -rdynamic
// modes: usual -cyg
// library: linked
// calls: lib_caller=3 lib_wrapper=1 direct=1 by_tail_call=1 user=1
#include "scenario.h"

#include <dlfcn.h>

const char *lib_caller(int x), *lib_wrapper(int x);

#ifdef LIBRARY
TRACED const char *lib_caller(int x)
{
	Dl_info info;

	return x && dladdr(__builtin_return_address(0), &info) ? info.dli_sname : "nowhere";
}

TRACED const char *lib_wrapper(int x)
{
	return lib_caller(x * 1000003);
}
#else
TRACED void direct(void)
{
	SAY("%s\n", lib_caller(1));
}

TRACED const char *by_tail_call(int x)
{
	return lib_caller(x * 1000003);
}

TRACED void user(void)
{
	SAY("%s\n", by_tail_call(1));
	SAY("%s\n", lib_wrapper(1));
}

int main(void)
{
	direct();
	user();
	return 0;
}
#endif
