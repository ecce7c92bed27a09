/* A small call tree that is the same on every run. Only the calls that lead to nap() are long. */
#include "scenario.h"

#ifndef NAP_MS
#define NAP_MS 0
#endif

static volatile unsigned sum;

TRACED void nap(void)
{
	usleep(NAP_MS * 1000);
	sum++;
}

TRACED void parse(void)
{
	sum += churn(2);
}

TRACED void store(void)
{
	sum += mix(sum);
	nap();
	sum++;
}

TRACED void handle(int stores)
{
	parse();
	if (stores)
		store();
	sum++;
}

int main(void)
{
	handle(0);
	handle(1);
	SAY("sum %u\n", mix(sum));
	return 0;
}
