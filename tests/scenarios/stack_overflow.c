// The stack overflows, as likely in a hook as not, and the program recovers from its handler.
// calls: on_overflow=3 descend>=3000 churn=1 mix=1000
// calls-within: descend on_overflow=3 churn=0
#include "scenario.h"

#include <setjmp.h>
#include <sys/resource.h>

static sigjmp_buf landing;
static volatile int forever = 1;

TRACED void on_overflow(int number)
{
	siglongjmp(landing, number);
}

TRACED int descend(int depth)
{
	volatile int kept = depth;

	return forever ? descend(depth + 1) + kept : 0;
}

int main(void)
{
	static char stack[1 << 16];

	stop_profiling();
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 });
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_overflow, .sa_flags = SA_ONSTACK },
		  NULL);
	for (volatile int round = 0; round < 3; round++)
		if (sigsetjmp(landing, 1) == 0)
			descend(0);
	SAY("sum %u\n", churn(1000));
	return 0;
}
