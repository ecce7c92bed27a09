// Coroutines with a hand-written switch, which returns on another stack than it was called on.
// arch: x86_64
// calls: body=2 give_way=2000 resume=2000 mix=2000
// calls-within: body mix=2000 give_way=2000 resume=0
#include "assembly.h"

#define STACK_WORDS 4096
#define SAVED_REGISTERS 6

void switch_stack(void **save, void *load);

FUNCTION(switch_stack, "push %rbp\n push %rbx\n push %r12\n push %r13\n push %r14\n push %r15\n"
		       "mov %rsp, (%rdi)\n mov %rsi, %rsp\n"
		       "pop %r15\n pop %r14\n pop %r13\n pop %r12\n pop %rbx\n pop %rbp\n ret");

static void *scheduler, *tasks[2];
static unsigned sum, current, switches;

TRACED void give_way(void)
{
	switch_stack(&tasks[current], scheduler);
	switches++;
}

TRACED void body(void)
{
	for (;;) {
		sum = mix(sum + current);
		give_way();
	}
}

TRACED void resume(int id)
{
	current = id;
	switch_stack(&scheduler, tasks[id]);
}

int main(void)
{
	for (int id = 0; id < 2; id++) {
		void **top = (void **)calloc(STACK_WORDS, sizeof(void *)) + STACK_WORDS - 2;

		*top = body;
		tasks[id] = top - SAVED_REGISTERS;
	}
	for (int turn = 0; turn < 2000; turn++)
		resume(turn % 2);
	SAY("sum %u switches %u\n", sum, switches);
	return 0;
}
