// Functions of one to four bytes, packed with no padding between them.
// flags: -fno-align-functions
// modes: every -plain -stripped
// calls: nothing=10 zero=20 same=30 forward=10 next=40
#include "scenario.h"

TRACED void nothing(void)
{
}
TRACED int zero(void)
{
	return 0;
}
TRACED int same(int x)
{
	return x;
}
TRACED int forward(int x)
{
	return same(x);
}
TRACED int next(int x)
{
	return x + 1;
}

int main(void)
{
	int sum = 0;

	for (int i = 0; i < 10; i++) {
		nothing();
		sum += zero() + zero() + same(i) + same(2) + forward(i);
		sum = next(next(next(next(sum))));
	}
	printf("sum %d\n", sum);
	return 0;
}
