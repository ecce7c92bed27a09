// Symbol names in UTF-8, with a dollar sign, and 4,100 bytes long.
// calls: größe=3 计算=4 price$=5 (lengthy_){512}name=6
#include "scenario.h"

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define TWICE(a) JOIN(a, a)
#define TIMES_8(a) TWICE(TWICE(TWICE(a)))
#define LONG_NAME JOIN(TIMES_8(TIMES_8(TIMES_8(lengthy_))), name)

TRACED unsigned größe(unsigned x)
{
	return x * 1000003 + 1;
}
TRACED unsigned 计算(unsigned x)
{
	return x * 1000033 + 2;
}
TRACED unsigned price$(unsigned x)
{
	return x * 1000037 + 3;
}
TRACED unsigned LONG_NAME(unsigned x)
{
	return x * 1000039 + 4;
}

int main(void)
{
	unsigned (*const functions[])(unsigned) = { größe, 计算, price$, LONG_NAME };
	unsigned sum = 0;

	for (int which = 0; which < 4; which++)
		for (int i = 0; i < which + 3; i++)
			sum = functions[which](sum);
	printf("sum %u\n", sum);
	return 0;
}
