// Coroutines with a hand-written switch, which returns on another stack than it was called on.
// calls: body=2 give_way=2000 resume=2000 mix=2000
// calls-within: body mix=2000 give_way=2000 resume=0
#include "assembly.h"

#ifndef STACK_WORDS
#define STACK_WORDS 4096
#endif

void switch_stack(void **save, void *load);

#ifdef __aarch64__
#define SAVED_REGISTERS 11
#define EACH_PAIR(do)                                                                              \
	do                                                                                         \
	" x19, x20, [sp]\n" do " x21, x22, [sp, 16]\n" do " x23, x24, [sp, 32]\n" do " x25, x26, " \
										     "[sp, "       \
										     "48]\n" do " x27, x28, [sp, 64]\n" do " x29, x30, [sp, 80]\n"
#define TOP_WORDS 1

FUNCTION(switch_stack,
	 "sub sp, sp, 96\n" EACH_PAIR("stp") "mov x2, sp\n str x2, [x0]\n mov sp, x1\n" EACH_PAIR(
		 "ldp") "add sp, sp, 96\n mov x2, x30\n ret x2");
#else
#define SAVED_REGISTERS 6
#define TOP_WORDS 2

FUNCTION(switch_stack, "push %rbp\n push %rbx\n push %r12\n push %r13\n push %r14\n push %r15\n"
		       "mov %rsp, (%rdi)\n mov %rsi, %rsp\n"
		       "pop %r15\n pop %r14\n pop %r13\n pop %r12\n pop %rbx\n pop %rbp\n ret");
#endif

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
		void **top = (void **)calloc(STACK_WORDS, sizeof(void *)) + STACK_WORDS - TOP_WORDS;

		*top = body;
		tasks[1 - id] = top - SAVED_REGISTERS;
	}
	for (int turn = 0; turn < 2000; turn++)
		resume(turn % 2);
	SAY("sum %u switches %u\n", sum, switches);
	return 0;
}
