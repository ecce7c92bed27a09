/* Forks a child for each short request: as many as its argument says, or without end. */
#include "scenario.h"

#include <sys/wait.h>

#define CALLS 200000

int main(int argc, char **argv)
{
	SAY("pid %d\n", getpid());
	for (int count = 0; argc < 2 || count < atoi(argv[1]); count++) {
		if (!fork())
			_exit(!churn(CALLS));
		wait(NULL);
	}
	return 0;
}
