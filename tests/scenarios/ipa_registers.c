// Callers keep values in scratch registers across a call, knowing that the callee leaves them
// alone.
// flags: -fipa-ra -fno-tree-vectorize
// compilers: gcc
// calls: leaf=100000 integers=1 reals=1
#include "scenario.h"

__attribute__((noinline, noclone)) static unsigned leaf(unsigned x)
{
	return x * 1000003 + 7;
}

TRACED unsigned integers(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f)
{
	unsigned g = a + b, h = c + d, j = e + f, k = a * f;
	for (int i = 0; i < 50000; i++) {
		a += leaf(k);
		b += a, c ^= b, d += c, e ^= d;
		f += e, g ^= f, h += g, j ^= h, k += j;
	}
	return a + b + c + d + e + f + g + h + j + k;
}

TRACED double reals(double a, double b, double c, double d, double e, double f)
{
	double g = a + b, h = c + d, j = e + f, k = a * f, m = b * e, n = c * d;
	for (unsigned i = 0; i < 50000; i++) {
		a += leaf(i) % 16;
		b += a, c += b, d += c, e += d, f += e;
		g += a, h += g, j += h, k += j, m += k, n += m;
	}
	return f + n;
}

int main(void)
{
	printf("integers %u\n", integers(1, 2, 3, 4, 5, 6));
	printf("reals %a\n", reals(1, 2, 3, 4, 5, 6));
	return 0;
}
