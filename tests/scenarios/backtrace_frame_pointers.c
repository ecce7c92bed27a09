// Walks the chain of frame pointers in a loop, as allocators and profilers do.
// flags: -rdynamic -fno-omit-frame-pointer
// calls: walk=1 descend=8
#include "scenario.h"

#include <dlfcn.h>

static void *frames[16];

TRACED int walk(int count)
{
	void **frame = __builtin_frame_address(0);

	for (int i = 0; i < count; i++) {
		frames[i] = frame[1];
		frame = frame[0];
	}
	return count;
}

TRACED int descend(int depth)
{
	static int (*volatile again)(int) = descend;

	return (depth ? again(depth - 1) : walk(9)) ^ 1;
}

int main(void)
{
	Dl_info info;

#ifdef __ARM_FEATURE_PAC_DEFAULT
	skip_unless(0, "return addresses without a random signature");
#endif
	for (int i = 0, count = descend(7); i < count; i++)
		SAY("%s\n", dladdr(frames[i], &info) && info.dli_sname ? info.dli_sname : "?");
	return 0;
}
