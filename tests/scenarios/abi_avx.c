// Arguments and results in whole AVX registers, through lazily bound calls and full buffers.
// arch: x86_64
// library: linked
// calls: blend=500000 lib_scale=500000
#include "scenario.h"

#define AVX __attribute__((target("avx")))

typedef double four __attribute__((vector_size(32)));

AVX four lib_scale(four a, four b);

#ifdef LIBRARY
TRACED AVX four lib_scale(four a, four b)
{
	return a * 0.5 + b;
}
#else
TRACED AVX four blend(four a, four b, four c, four d, four e, four f, four g, four h)
{
	return (a + b - c + d - e + f - g + h) * 0.25;
}

TRACED AVX void compute(void)
{
	four sum = { 0 };

	for (int i = 0; i < 500000; i++) {
		four x = { i, 1, i % 7, i % 1000 };

		sum += lib_scale(blend(x, x * 2, x * 3, x * 5, x * 7, x * 11, x * 13, x * 17), x);
	}
	SAY("%a %a %a %a\n", sum[0], sum[1], sum[2], sum[3]);
}

int main(void)
{
	skip_unless(__builtin_cpu_supports("avx"), "AVX");
	compute();
	return 0;
}
#endif
