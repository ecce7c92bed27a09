// A thread other than the first calls exec, which ends the others inside their calls.
// calls: replace=1 churn=3 mix=3000
#include "scenario.h"

TRACED void *replace(void *path)
{
	churn(1000);
	stop_profiling();
	execl(path, path, "again", (char *)NULL);
	_exit(1);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	SAY("%d %u\n", argc, churn(1000));
	if (argc > 1)
		return 0;
	pthread_create(&thread, NULL, replace, argv[0]);
	pthread_join(thread, NULL);
	return 1;
}
