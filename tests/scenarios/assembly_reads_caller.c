// Hand-written functions read what follows their call, and return past it.
// arch: x86_64
// modes: plain
// calls: main=1
// calls-unless-skipped: with_constant=10 take_constant=10
#include "assembly.h"

int with_constant(int x);

FUNCTION(take_constant, "mov (%rsp), %rax\n mov (%rax), %eax\n addq $4, (%rsp)\n ret");
FUNCTION(with_constant, "add $70000, %edi\n call take_constant\n .long 0x90909090\n"
			"xor %edi, %eax\n ret");

int main(void)
{
	for (int i = 0; i < 10; i++)
		SAY("%x\n", with_constant(i));
	return 0;
}
