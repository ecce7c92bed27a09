// A logger that names its caller from __builtin_return_address.
// flags: -rdynamic
// modes: every
// calls: log_caller=2 first_user=1 second_user=1
#include "scenario.h"

#include <dlfcn.h>

TRACED int log_caller(const char *message)
{
	Dl_info info;
	int known = dladdr(__builtin_return_address(0), &info) && info.dli_sname;
	return printf("%s from %s\n", message, known ? info.dli_sname : "nowhere");
}

TRACED int first_user(void)
{
	return log_caller("hello") > 0;
}

TRACED int second_user(void)
{
	return log_caller("goodbye") > 0;
}

int main(void)
{
	return first_user() + second_user() != 2;
}
