// An IFUNC whose resolver, instrumented too, runs during relocation, before any constructor.
// modes: usual -cyg
// calls: scale_chosen=200 scale_other=0
#include "scenario.h"

static volatile int prefer_other;

TRACED_LOCAL unsigned scale_chosen(unsigned x)
{
	return x * 1000003 + 7;
}

TRACED_LOCAL unsigned scale_other(unsigned x)
{
	return x * 1000033 + 9;
}

__attribute__((used)) static unsigned (*resolve_scale(void))(unsigned)
{
	return prefer_other ? scale_other : scale_chosen;
}

unsigned scale(unsigned x) __attribute__((ifunc("resolve_scale")));

int main(void)
{
	unsigned (*volatile pointer)(unsigned) = scale;
	unsigned sum = 0;

	for (int i = 0; i < 100; i++)
		sum = pointer(scale(sum));
	printf("sum %u\n", sum);
	return 0;
}
