/* Calls one function from SITES places, and from one more. */
#include "scenario.h"

#define SITES 400000

#ifdef __aarch64__
#define CALL "bl"
#else
#define CALL "call"
#endif

static long calls;

TRACED void tally(void)
{
	calls++;
}

int main(void)
{
	tally();
	__asm__ volatile(".rept %c0\n" CALL " tally\n.endr" : : "i"(SITES) : "memory");
	SAY("%ld calls\n", calls);
	return 0;
}
