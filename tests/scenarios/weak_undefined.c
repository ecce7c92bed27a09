// A weak function that no library defines stays null, though there is a call to it.
// calls: probe=1 absent=0
#include "scenario.h"

__attribute__((weak)) int absent(void);

TRACED int probe(void)
{
	return absent ? absent() : -1;
}

int main(void)
{
	SAY("%d\n", probe());
	return 0;
}
