// Arguments and results in every place the ABI has: SSE, x87, register pairs, memory, varargs.
// modes: every
// calls: floats=20000 extended=20000 rotate=20000 pair=20000 wide=20000 large=20000
// calls: vector=20000 variadic=20000
#include "scenario.h"

#include <complex.h>
#include <stdarg.h>

typedef float four __attribute__((vector_size(16)));
struct pair {
	double x, y;
};
struct large {
	long item[5];
};

TRACED double floats(float a, double b, double c, double d, double e, double f, double g, double h,
		     double on_stack)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * on_stack;
}

TRACED long double extended(long double x)
{
	return x / 3;
}
TRACED long double complex rotate(long double x)
{
	return -x + x / 7 * I;
}
TRACED struct pair pair(struct pair p)
{
	return (struct pair){ p.y + p.x, p.x - p.y };
}
TRACED __int128 wide(long a, long b)
{
	return (__int128)a * b + 1;
}
TRACED struct large large(long x)
{
	return (struct large){ { x, x + 1, x + 2, x + 3, x * 5 } };
}
TRACED four vector(four a, four b)
{
	return a * b + a + b;
}

TRACED double variadic(int count, ...)
{
	va_list list;
	double sum = 0;
	va_start(list, count);
	while (count--) {
		sum += va_arg(list, int);
		sum += va_arg(list, double);
	}
	va_end(list);
	return sum;
}

int main(void)
{
	long double sums[8] = { 0 };

	for (int i = 0; i < 20000; i++) {
		long double complex z = rotate(i);
		struct pair p = pair((struct pair){ i, 0.25 });
		four v = vector((four){ i, 1, 2, 3 }, (four){ 4, 5, 6, i });
		sums[0] += floats(i, 1, 2, 3, 4, 5, 6, 7, 8);
		sums[1] += extended(i);
		sums[2] += creall(z) + 2 * cimagl(z);
		sums[3] += p.x + 2 * p.y;
		sums[4] += (long)(wide(1L << 62, i) >> 64);
		sums[5] += large(i).item[4];
		sums[6] += v[0] + v[1] + v[2] + v[3];
		sums[7] += variadic(3, i, 0.5, 2, 1.5, 3, 2.5);
	}
	for (int i = 0; i < 8; i++)
		printf("sum %d: %La\n", i, sums[i]);
	return 0;
}
