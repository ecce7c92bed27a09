// A profiler: wherever its signal lands, the backtrace leads to main and holds no foreign frame.
// flags: -rdynamic -fno-builtin
// modes: plain patchable
// calls: spin=1 mix>=1 reads_caller>=1 calls_first>=1 labs>=1
#include "scenario.h"

#include <dlfcn.h>
#include <execinfo.h>

#define SAMPLES 3000
#define DEPTH 16
#define SHORTEST_WAIT_US 30

static void *frames[SAMPLES][DEPTH];
static volatile int taken;
static volatile unsigned rounds;

/* Under an emulator the way back from a handler takes so long that the wait has to grow. */
static void on_timer(int number)
{
	static struct itimerval soon = { .it_value.tv_usec = SHORTEST_WAIT_US };
	static unsigned rounds_before;

	if (number)
		backtrace(frames[taken++], DEPTH);
	if (rounds == rounds_before)
		soon.it_value.tv_usec += SHORTEST_WAIT_US / 3;
	else if (soon.it_value.tv_usec > SHORTEST_WAIT_US)
		soon.it_value.tv_usec--;
	rounds_before = rounds;
	if (taken < SAMPLES)
		setitimer(ITIMER_REAL, &soon, NULL);
}

TRACED unsigned reads_caller(void)
{
	return __builtin_return_address(0) != NULL;
}

TRACED unsigned calls_first(unsigned (*function)(void))
{
	return function() + 1;
}

TRACED unsigned spin(void)
{
	unsigned sum = 0;

	on_timer(0);
	for (; taken < SAMPLES; rounds++)
		sum += mix(sum) + calls_first(reads_caller) + labs((long)sum);
	return sum;
}

/* On aarch64 the PLT and gcc's patchable no-ops have none: a backtrace ends there, traced or not.
 */
static int lacks_unwind_entry(void *address)
{
#ifdef __aarch64__
	extern const void *_Unwind_Find_FDE(void *address, void *bases);
	void *bases[3];

	return !_Unwind_Find_FDE(address, bases);
#endif
	return !address;
}

static void check(void **frame)
{
	Dl_info info;

	for (void **end = frame + DEPTH; frame < end; frame++) {
		REQUIRE(dladdr(*frame, &info) && !strstr(info.dli_fname, "libweft"));
		if ((info.dli_sname && !strcmp(info.dli_sname, "main")) ||
		    (frame + 1 < end && !frame[1] && lacks_unwind_entry(*frame)))
			return;
	}
	REQUIRE(!"main was reached");
}

int main(void)
{
#if defined(__aarch64__) && defined(__clang__)
	skip_unless(__clang_major__ >= 15, "an unwind table for prologues");
#endif
	backtrace(frames[0], 1); /* the first call loads the unwinder */
	signal(SIGALRM, on_timer);
	spin();
	for (int i = 0; i < SAMPLES; i++)
		check(frames[i]);
	return 0;
}
