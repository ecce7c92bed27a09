// Timer handlers leave by siglongjmp from wherever they land, often from inside the tracer.
// modes: every -stripped
// calls: on_timer=300 spin=300 churn=1
// calls-within: spin churn=0
// view: --no-libcall -F churn
// tree:
// churn() {
//   mix();
// } /* churn */
#include "scenario.h"

#include <setjmp.h>

static sigjmp_buf landing;

TRACED void on_timer(int number)
{
	siglongjmp(landing, number);
}

TRACED void spin(void)
{
	ualarm(50, 0);
	for (unsigned sum = 0;;)
		sum = mix(sum);
}

int main(void)
{
	signal(SIGALRM, on_timer);
	for (volatile int round = 0; round < 300; round++)
		if (sigsetjmp(landing, 1) == 0)
			spin();
	SAY("sum %u\n", churn(1));
	return 0;
}
