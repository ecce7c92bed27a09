// A small, fixed tree of calls, for filters and triggers. With an argument, it raises signals too.
#include "scenario.h"

static volatile int sink;

TRACED void leaf(int number)
{
	sink += number;
}

TRACED void inner(int number)
{
	leaf(number);
	sink++;
}

TRACED void middle(int number)
{
	inner(number);
	leaf(number + 10);
	sink++;
}

TRACED void aside(void)
{
	leaf(0);
	sink++;
}

TRACED void *other_thread(void *unused)
{
	aside();
	sink++;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	middle(1);
	if (argc > 1)
		raise(SIGUSR1);
	aside();
	pthread_create(&thread, NULL, other_thread, argv);
	pthread_join(thread, NULL);
	if (argc > 1)
		raise(SIGUSR2);
	middle(2);
	return 0;
}
