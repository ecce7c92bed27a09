// Handlers on alternate stacks, one below the interrupted frames and one above them, nest under
// the interrupted call.
// calls: on_signal=2 interrupted=2
// view: --no-libcall -F interrupted
// tree:
// interrupted() {
//   on_signal() {
//     mix();
//   } /* on_signal */
//   mix();
// } /* interrupted */
// interrupted() {
//   on_signal() {
//     mix();
//   } /* on_signal */
//   mix();
// } /* interrupted */
#include "scenario.h"

static volatile unsigned sum;

TRACED void on_signal(int number)
{
	sum += mix(number);
}

TRACED void interrupted(char *stack, size_t size)
{
	REQUIRE(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = size }, NULL) == 0);
	raise(SIGUSR1);
	sum += mix(sum);
}

int main(void)
{
	static char below[1 << 16];
	char above[1 << 16];

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	interrupted(below, sizeof(below));
	interrupted(above, sizeof(above));
	SAY("sum %u\n", sum);
	return 0;
}
