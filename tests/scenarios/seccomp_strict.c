// In strict mode any system call but read, write and exit kills. The calls fill every buffer.
// flags: -Wl,-z,now
// calls: churn=1 mix=3000000
// modes: usual -uprobe
#include "scenario.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int main(void)
{
	char text[32];

	skip_unless(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0, "seccomp's strict mode");

	int length = snprintf(text, sizeof(text), "sum %u\n", churn(3000000));

	return syscall(SYS_exit, write(STDOUT_FILENO, text, length) != length);
}
