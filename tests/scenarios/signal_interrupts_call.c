// Blocking calls fail with EINTR when the program's signal comes, and at no other time.
// calls: nap=50 on_timer=1
// modes: usual -uprobe
#include "scenario.h"

TRACED void on_timer(int number)
{
	(void)number;
}

TRACED int nap(void)
{
	churn(20000);
	return usleep(100) != 0;
}

int main(void)
{
	sigset_t alarm_only, none;
	int interrupted = 0;

	stop_profiling();
	for (int i = 0; i < 50; i++)
		interrupted += nap();
	sigemptyset(&none);
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm_only, NULL);
	signal(SIGALRM, on_timer);
	ualarm(1000, 0);
	REQUIRE(sigsuspend(&none) < 0 && errno == EINTR);
	SAY("interrupted %d\n", interrupted);
	return 0;
}
