// One program becomes the next by each way of calling exec, always with an empty environment.
// calls: main=6 churn=6 mix=600
#include "scenario.h"

#include <fcntl.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
	int step = argc > 1 ? argv[1][0] - '0' : 0;
	char *arguments[] = { argv[0], (char[]){ '1' + step, 0 }, NULL };
	char *empty[] = { NULL };

	SAY("step %d %u\n", step, churn(100));
	REQUIRE(step == 0 || !environ[0]);
	stop_profiling();
	if (step == 0)
		execve(argv[0], arguments, empty);
	if (step == 1)
		execvpe(argv[0], arguments, empty);
	if (step == 2)
		fexecve(open(argv[0], O_RDONLY | O_CLOEXEC), arguments, empty);
	if (step == 3)
		execveat(AT_FDCWD, argv[0], arguments, empty, 0);
	if (step == 4)
		syscall(SYS_execve, argv[0], arguments, empty);
	return step != 5;
}
