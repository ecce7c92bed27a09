// A hardened service may make no memory executable: not for a library, and not after an exec.
// library: opened
// calls: main=2 lib_step=2 mix=2000
#include "plugin.h"

#ifndef LIBRARY
#include <sys/prctl.h>

#ifndef PR_SET_MDWE
#define PR_SET_MDWE 65
#define PR_MDWE_REFUSE_EXEC_GAIN 1
#endif

int main(int argc, char **argv)
{
	skip_unless(prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0) == 0, "PR_SET_MDWE");
	SAY("sum %u\n", step_once(argv[1], churn(1000)));
	stop_profiling();
	return argc == 2 && execl(argv[0], argv[0], argv[1], "again", (char *)NULL);
}
#endif
