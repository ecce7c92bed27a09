// dlopen finds a library through its caller's $ORIGIN and run path, which it learns from its
// return address.
// flags: -Wl,-rpath,$ORIGIN
// library: opened
// calls: lib_step=2 open_by_tail_call=1
#include "plugin.h"

#ifndef LIBRARY
TRACED void *open_by_tail_call(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

int main(void)
{
	SAY("by origin %u\n", step_once("$ORIGIN/libdlopen_origin.so", 1));
	SAY("by run path %u\n", step_once("libdlopen_origin.so", 2));
	REQUIRE(open_by_tail_call("libdlopen_origin.so"));
	REQUIRE(!dlerror());
	return 0;
}
#endif
