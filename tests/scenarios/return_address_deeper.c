// A logger names its caller's caller, and theirs, by frame pointers.
// flags: -rdynamic -fno-omit-frame-pointer -Wno-frame-address
// calls: log_callers=1 inner=1 outer=1
// tree:
// main() {
//   outer() {
//     inner() {
//       log_callers();
//     } /* inner */
//   } /* outer */
//   mix();
// } /* main */
#include "scenario.h"

#include <dlfcn.h>

#pragma GCC diagnostic ignored "-Wframe-address"

UNSEEN const char *name_of(void *address)
{
	Dl_info info;

	return dladdr(address, &info) && info.dli_sname ? info.dli_sname : "nowhere";
}

TRACED int log_callers(void)
{
	SAY("%s %s\n", name_of(__builtin_return_address(1)), name_of(__builtin_return_address(2)));
	return 0;
}

TRACED int inner(void)
{
	return log_callers() * 3;
}

TRACED int outer(void)
{
	return inner() * 5;
}

int main(void)
{
	return mix(outer()) == 0;
}
