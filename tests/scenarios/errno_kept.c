// errno, the rounding mode and the floating-point flags survive every entry and return.
// flags: -lm
// calls: exchange_errno=100000
// modes: usual -uprobe
#include "scenario.h"

#include <fenv.h>

TRACED int exchange_errno(int next)
{
	int before = errno;
	errno = next;
	return before;
}

static void *worker(void *unused)
{
	int wrong = 0;

	fesetround(FE_UPWARD);
	feclearexcept(FE_ALL_EXCEPT);
	for (int i = 1; i <= 50000; i++) {
		errno = i;
		wrong += exchange_errno(i + 1) != i;
		wrong += errno != i + 1;
	}
	int flags = fetestexcept(FE_ALL_EXCEPT);
	printf("wrong %d upward %d flags %d\n", wrong, fegetround() == FE_UPWARD, flags);
	return unused;
}

int main(void)
{
	pthread_t thread;

	printf("errno at start %d\n", errno);
	worker(NULL);
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	return 0;
}
