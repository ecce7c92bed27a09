// A filter that allows four system calls, and enough calls, from new call sites, to fill every
// buffer.
// calls: churn=1 mix=3000001
// modes: usual -uprobe
#include "sandbox.h"

int main(void)
{
	ALLOW_ONLY(SYS_read);
	SAY("sum %u\n", mix(churn(3000000)));
	_exit(0);
}
