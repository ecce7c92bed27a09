// Inlined functions report their entries and exits from their caller's stack frame.
// modes: cyg
// calls: outer=2 inner=4
// view: --no-libcall -F outer
// tree:
// outer() {
//   inner();
//   inner();
// } /* outer */
// outer() {
//   inner();
//   inner();
// } /* outer */
#include "scenario.h"

static inline __attribute__((always_inline)) int inner(int x)
{
	return x * 3;
}

static inline __attribute__((always_inline)) int outer(int x)
{
	return inner(inner(x));
}

int main(int argc, char **argv)
{
	(void)argv;
	SAY("%d\n", outer(outer(argc)));
	return 0;
}
