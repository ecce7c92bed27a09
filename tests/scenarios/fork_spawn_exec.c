// One round of work each in the parent and after fork, vfork with exec, posix_spawn and plain exec.
// calls: work=5 mix=50 reap=3
#include "scenario.h"

#include <spawn.h>

TRACED void work(const char *who)
{
	unsigned sum = who[0];
	for (int i = 0; i < 10; i++)
		sum = mix(sum);
	printf("%s %u\n", who, sum);
	fflush(stdout);
}

TRACED void reap(pid_t child)
{
	int status = -1;
	waitpid(child, &status, 0);
	printf("status %d\n", status);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	work(argc > 1 ? argv[1] : "parent");
	if (argc > 1)
		return 0;

	pid_t child = fork();
	if (child == 0) {
		work("fork");
		return 0;
	}
	reap(child);

	child = vfork();
	if (child == 0) {
		execl(argv[0], argv[0], "vfork", (char *)NULL);
		_exit(127);
	}
	reap(child);

	posix_spawn(&child, argv[0], NULL, NULL, (char *[]){ argv[0], "spawn", NULL }, environ);
	reap(child);

	stop_profiling();
	execl(argv[0], argv[0], "exec", (char *)NULL);
	return 1;
}
