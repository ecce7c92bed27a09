// The environment, descriptors, signals and limits are as they are untraced, also after an exec.
// calls: show_state=2
#include "scenario.h"

#include <fcntl.h>
#include <sys/resource.h>

TRACED void show_state(void)
{
	sigset_t blocked;

	for (char **variable = environ; *variable; variable++)
		puts(*variable);
	for (int fd = 0; fd < 1100; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("descriptor %d\n", fd);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (number != SIGPROF && sigaction(number, NULL, &action) == 0)
			printf("signal %d: default %d blocked %d\n", number,
			       action.sa_handler == SIG_DFL, sigismember(&blocked, number));
	}
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		struct rlimit limit;

		getrlimit(resource, &limit);
		printf("limit %d: %lu\n", resource, limit.rlim_cur);
	}
	SAY("group %d children %d\n", getpgrp() == getpid(), wait(NULL));
}

int main(int argc, char **argv)
{
	show_state();
	stop_profiling();
	return argc == 1 && execl(argv[0], argv[0], "again", (char *)NULL);
}
