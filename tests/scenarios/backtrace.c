// Walks its own stack up to main, with backtrace() and with _Unwind_Backtrace().
// flags: -rdynamic
// modes: every
// calls: outer=2 middle=2 by_backtrace=1 by_unwinder=1
#include "scenario.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <unwind.h>

// Prints one frame and says whether to go on.
static int show(void *address)
{
	Dl_info info;
	const char *name = dladdr(address, &info) && info.dli_sname ? info.dli_sname : "?";
	printf(" %s", name);
	return strcmp(name, "main") != 0;
}

static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *left)
{
	int more = show((void *)_Unwind_GetIP(context)) && --*(int *)left > 0;
	return more ? _URC_NO_REASON : _URC_END_OF_STACK;
}

TRACED int by_backtrace(void)
{
	void *frames[16];
	int count = backtrace(frames, 16);
	for (int i = 0; i < count && show(frames[i]); i++)
		continue;
	return puts("") < 0;
}

TRACED int by_unwinder(void)
{
	int left = 16;
	_Unwind_Backtrace(on_frame, &left);
	return puts("") < 0;
}

TRACED int middle(int (*walk)(void))
{
	return walk() * 3;
}

TRACED int outer(int (*walk)(void))
{
	return middle(walk) * 5;
}

int main(void)
{
	return outer(by_backtrace) + outer(by_unwinder);
}
