// The caller dies of what a call has just returned, so that call has ended and the caller has not.
// calls: find=1 use=1
// modes: plain
// status: 139
// view: --no-libcall --no-comment -F find
// tree:
// find() {
//   getpid_twice();
// }
#include "scenario.h"

TRACED int getpid_twice(void)
{
	return getpid() + getpid();
}

TRACED volatile int *find(void)
{
	return (volatile int *)(getpid_twice() ? NULL : &errno);
}

TRACED int use(void)
{
	return *find() ? 1 : getpid() + 1;
}

int main(void)
{
	return use() + 1;
}
