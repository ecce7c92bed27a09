// A catch closes the frames that the exception left. A cleanup on the way nests under its owner.
// modes: every -cyg
// calls: thrower=1 release=1 mix=1
// tree:
// main() {
//   catcher() {
//     owner() {
//       thrower(); /* unwound */
//       release();
//     } /* owner: unwound */
//     mix();
//   } /* catcher */
// } /* main */
#include "scenario.h"

static volatile unsigned sum;

TRACED void release(int *amount)
{
	sum = *amount;
}

TRACED void thrower()
{
	throw 7;
}

TRACED void owner()
{
	int amount __attribute__((cleanup(release), unused)) = 5;

	thrower();
}

TRACED void catcher()
{
	try {
		owner();
	} catch (int value) {
		sum = mix(sum + value);
	}
}

int main()
{
	catcher();
	SAY("sum %u\n", sum);
}
