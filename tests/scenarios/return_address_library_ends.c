// A library call that gets no stub ends where it returns, and so does not take in what follows.
// modes: plain
// library: linked
// record: -U .@libreturn_address_library_ends
// calls: lib_caller=3 after=3
// calls-within: lib_caller after=0 mix=0
#include "scenario.h"

int lib_caller(void);

#ifdef LIBRARY
TRACED int lib_caller(void)
{
	return __builtin_return_address(0) != NULL;
}
#else
TRACED int after(volatile char *room)
{
	return *room = (char)mix(1);
}

int main(int count, char **arguments)
{
	for (int i = 0; i < 3; i++) {
		int size = lib_caller() * 64 * count;

		after(__builtin_alloca(size));
	}
	return !arguments;
}
#endif
