// A handler on a stack above its thread's interrupts a leaf, and calls one. The kernel takes a
// uretprobe below the stack pointer for dead.
// calls: spin=1 on_signal=1 count_down=1
// modes: plain
#include "scenario.h"

#define STACK_BYTES (256 << 10)

static char stacks[2][STACK_BYTES] __attribute__((aligned(4096)));
static volatile sig_atomic_t is_spinning, is_handled;

TRACED void count_down(volatile int count)
{
	if (count)
		while (count--)
			continue;
}

TRACED void on_signal(int number)
{
	static void (*volatile const call)(int) = count_down;

	call(number);
	is_handled = 1;
}

TRACED void spin(int times)
{
	if (times)
		for (is_spinning = 1; !is_handled;)
			continue;
}

UNSEEN void *run(void *unused)
{
	static void (*volatile const call)(int) = spin;

	REQUIRE(!sigaltstack(&(stack_t){ .ss_sp = stacks[1], .ss_size = STACK_BYTES }, NULL));
	call(1);
	return unused;
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	pthread_attr_t attributes;
	pthread_t thread;

	sigaction(SIGUSR1, &action, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stacks[0], STACK_BYTES);
	REQUIRE(!pthread_create(&thread, &attributes, run, NULL));
	while (!is_spinning)
		sched_yield();
	pthread_kill(thread, SIGUSR1);
	pthread_join(thread, NULL);
	SAY("done\n");
	return 0;
}
