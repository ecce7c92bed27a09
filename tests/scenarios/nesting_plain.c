// Calls nest as they do in the source, with library calls among them.
// flags: -fno-builtin
// modes: every
// calls: main=1 churn=2 mix=3 show=1 printf=1
// view: -F main
// tree:
// main() {
//   churn() {
//     mix();
//     mix();
//   } /* churn */
//   show() {
//     churn() {
//       mix();
//     } /* churn */
//     printf();
//   } /* show */
// } /* main */
#include "scenario.h"

TRACED int show(unsigned sum)
{
	return printf("%u %u\n", sum, churn(1)) < 0;
}

int main(void)
{
	return show(churn(2)) != 0;
}
