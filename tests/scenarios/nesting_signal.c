// A handler's calls nest under the call that it interrupted, also when one handler interrupts
// another.
// modes: every
// calls: on_first=1 on_second=1
// tree:
// main() {
//   interrupted() {
//     on_first() {
//       on_second() {
//         mix();
//       } /* on_second */
//       mix();
//     } /* on_first */
//     mix();
//   } /* interrupted */
//   mix();
// } /* main */
#include "scenario.h"

static volatile unsigned sum;

TRACED void on_second(int number)
{
	sum = mix(number);
}

TRACED void on_first(int number)
{
	raise(SIGUSR2);
	sum = mix(sum + number);
}

TRACED void interrupted(void)
{
	raise(SIGUSR1);
	sum = mix(sum);
}

int main(void)
{
	signal(SIGUSR1, on_first);
	signal(SIGUSR2, on_second);
	interrupted();
	SAY("sum %u\n", mix(sum));
	return 0;
}
