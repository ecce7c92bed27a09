// A tail call nests under its caller, and one return closes the whole chain.
// modes: every
// calls: first=1 second=1 mix=3
// tree:
// main() {
//   first() {
//     mix();
//     second() {
//       mix();
//     } /* second */
//   } /* first */
//   mix();
// } /* main */
#include "scenario.h"

TRACED unsigned second(unsigned x)
{
	return mix(x * 1013);
}

TRACED unsigned first(unsigned x)
{
	return second(mix(x) + 1);
}

int main(void)
{
	SAY("sum %u\n", mix(first(1)));
	return 0;
}
