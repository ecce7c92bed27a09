/* Two processes on one CPU hand a byte to and fro, argv[1] times: two context switches each. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	int there[2], back[2];
	char byte = 0;
	cpu_set_t one;
	pid_t child;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (count < 2 || sched_setaffinity(0, sizeof(one), &one) || pipe(there) || pipe(back))
		return 1;
	child = fork();
	for (long left = atol(arguments[1]); left > 0; left--)
		if (write(child ? there[1] : back[1], &byte, 1) != 1 ||
		    read(child ? back[0] : there[0], &byte, 1) != 1)
			return 1;
	wait(NULL);
	return 0;
}
