// Kills itself with SIGKILL; the calls still open at that moment are the ones a user looks for.
// calls: mix=1000 finish=1 last_words=1
// status: 137
#include "scenario.h"

TRACED int last_words(int number)
{
	return raise(number) + 1;
}

TRACED int finish(int number)
{
	return last_words(number) + 1;
}

int main(void)
{
	unsigned sum = 0;
	for (int i = 0; i < 1000; i++)
		sum = mix(sum);
	printf("sum %u\n", sum);
	fflush(stdout);
	return finish(SIGKILL);
}
