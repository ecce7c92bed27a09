// A function's first instruction faults, and the handler maps the page and returns to it.
// calls: load=100 on_fault=100
#include "scenario.h"

#include <sys/mman.h>

static long *page;

TRACED void on_fault(int number)
{
	mprotect(page, 1, PROT_READ | PROT_WRITE);
	*page += number;
}

TRACED long load(const long *pointer)
{
	return *pointer * 1000003;
}

int main(void)
{
	long sum = 0;

	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, on_fault);
	for (int i = 0; i < 100; i++) {
		mprotect(page, 1, PROT_NONE);
		sum += load(page);
	}
	SAY("sum %ld\n", sum);
	return 0;
}
