// Reads memory that may be missing, as HotSpot does: the handler knows the load by its label.
// arch: x86_64
// modes: plain
// calls: mix=2
// calls-unless-skipped: fetch=2
#include "scenario.h"

#include <ucontext.h>

extern const char fetch_may_fault[], fetch_recover[];
unsigned fetch(const unsigned *address);

__asm__(".pushsection .text\n"
	".type fetch, @function\n"
	"fetch:\n"
	"fetch_may_fault: mov (%rdi), %eax\n"
	"	add $1000, %eax\n"
	"	ret\n"
	"fetch_recover: xor %eax, %eax\n"
	"	ret\n"
	".size fetch, . - fetch\n"
	".popsection");

static void on_fault(int number, siginfo_t *info, void *context)
{
	greg_t *address = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

	REQUIRE(number == info->si_signo && *address == (greg_t)fetch_may_fault);
	*address = (greg_t)fetch_recover;
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };
	unsigned value = 3;

	sigaction(SIGSEGV, &action, NULL);
	SAY("%u\n", mix(fetch(NULL)));
	SAY("%u\n", mix(fetch(&value)));
	return 0;
}
