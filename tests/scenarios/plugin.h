/* A library of one function, and the code that opens it, calls it and closes it. */
#pragma once

#include "scenario.h"

#include <dlfcn.h>

#ifdef LIBRARY
TRACED unsigned lib_step(unsigned x)
{
	return x * 1000033 + 9;
}
#else
UNSEEN unsigned step_once(const char *path, unsigned x)
{
	void *library = dlopen(path, RTLD_LAZY);

	REQUIRE(library);
	x = ((unsigned (*)(unsigned))dlsym(library, "lib_step"))(x);
	dlclose(library);
	return x;
}
#endif
