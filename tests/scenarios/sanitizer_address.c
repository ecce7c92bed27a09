// AddressSanitizer wants its runtime first among the libraries, and most of the address space.
// flags: -fsanitize=address
// modes: pg cyg plain
// calls: worker=2 mix=2000
#include "scenario.h"

TRACED void *worker(void *unused)
{
	char *text = malloc(32);

	snprintf(text, 32, "sum %u", churn(1000));
	SAY("%s\n", text);
	free(text);
	return unused;
}

int main(void)
{
	run_threads(2, worker);
	return 0;
}
