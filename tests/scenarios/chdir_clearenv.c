// Changes directory and empties the environment, then forks and executes itself.
// calls: work=3 mix=300
#include "scenario.h"

#include <sys/stat.h>

TRACED void work(const char *who)
{
	unsigned sum = who[0];
	for (int i = 0; i < 100; i++)
		sum = mix(sum);
	printf("%s %u home %s\n", who, sum, getenv("HOME") ? "set" : "unset");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	int status = -1;

	if (argc > 1) {
		work(argv[1]);
		return 0;
	}
	mkdir("elsewhere", 0700);
	if (chdir("elsewhere") != 0 || clearenv() != 0)
		return 1;
	work("parent");
	if (fork() == 0) {
		work("fork");
		execv("/proc/self/exe", (char *[]){ argv[0], "exec", NULL });
		_exit(127);
	}
	wait(&status);
	printf("status %d\n", status);
	return 0;
}
