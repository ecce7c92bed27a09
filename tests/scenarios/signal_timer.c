// Exactly 500 timer signals land among hot traced calls, so many interrupt the tracer itself.
// modes: every
// calls: mix=300000 on_timer=500 tick=500
// calls-within: on_timer tick=500 mix=0
#include "scenario.h"

#include <time.h>

static const struct itimerspec soon = { .it_value.tv_nsec = 50000 };
static timer_t timer;
static volatile sig_atomic_t ticks;

TRACED int tick(int count)
{
	return (count + 1) % 100000;
}

TRACED void on_timer(int number)
{
	(void)number;
	ticks = tick(ticks);
	if (ticks < 500)
		timer_settime(timer, 0, &soon, NULL);
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_timer, .sa_flags = SA_RESTART };
	unsigned sum = 0;

	sigaction(SIGALRM, &action, NULL);
	if (timer_create(CLOCK_MONOTONIC, NULL, &timer) != 0)
		return 1;
	timer_settime(timer, 0, &soon, NULL);
	for (int i = 0; i < 300000; i++)
		sum = mix(sum);
	while (ticks < 500)
		continue;
	printf("sum %u ticks %d\n", sum, (int)ticks);
	return 0;
}
