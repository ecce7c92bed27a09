// A daemon in a new session that does its work well after the first process has ended.
// calls: detach=1 serve=1 mix=1000
#include "scenario.h"

TRACED void detach(void)
{
	if (fork() != 0)
		exit(0);
	setsid();
	if (fork() != 0)
		_exit(0);
	alarm(15); // never linger, whatever goes wrong
}

TRACED unsigned serve(int requests)
{
	unsigned sum = 0;
	usleep(300000);
	for (int i = 0; i < requests; i++)
		sum = mix(sum);
	return sum;
}

int main(void)
{
	detach();
	printf("served %u\n", serve(1000));
	return 0;
}
