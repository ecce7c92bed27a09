// A longjmp closes the frames that it leaves, even with no library calls recorded and when the
// next call is made from a lower stack pointer than theirs.
// modes: every
// record: --no-libcall
// calls: outer=1 inner=1 mix=1
// tree:
// main() {
//   attempt() {
//     outer() {
//       inner(); /* unwound */
//     } /* outer: unwound */
//     mix();
//   } /* attempt */
// } /* main */
#include "scenario.h"

#include <alloca.h>
#include <setjmp.h>

static jmp_buf landing;
static volatile unsigned sum = 4096;

TRACED void inner(void)
{
	longjmp(landing, 1);
}

TRACED void outer(void)
{
	inner();
	sum = 0;
}

TRACED void attempt(void)
{
	if (setjmp(landing) == 0)
		outer();

	volatile char *below = alloca(sum);

	*below = 1;
	sum = mix(*below);
}

int main(void)
{
	attempt();
	SAY("sum %u\n", sum);
	return 0;
}
