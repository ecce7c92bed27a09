// First instructions that must be relocated: RIP-relative operands, branches and calls.
// arch: x86_64
// modes: plain stripped
// calls: loads=40 compares=10 branches=10 calls_first=10 calls_indirect=10 jumps_first=10
// calls-unless-skipped: counts_down=10 finds_itself=10
#include "assembly.h"

long loads(long), compares(long), branches(long), calls_first(long), calls_indirect(long);
long jumps_first(long), counts_down(long, long, long, long), finds_itself(void);

__asm__(".pushsection .data\n .balign 8\n .Lvalue: .quad 5\n .Lloads: .quad loads\n .popsection");
FUNCTION(loads, "mov .Lvalue(%rip), %rax\n add %rdi, %rax\n ret");
FUNCTION(compares, "cmpq $5, .Lvalue(%rip)\n sete %al\n movzbl %al, %eax\n ret");
FUNCTION(branches, "test %edi, %edi\n jz 1f\n mov $1, %eax\n ret\n 1: mov $2, %eax\n ret");
FUNCTION(calls_first, "call loads\n inc %rax\n ret");
FUNCTION(calls_indirect, "call *.Lloads(%rip)\n dec %rax\n ret");
FUNCTION(jumps_first, "{disp32} jmp loads");
FUNCTION(counts_down, "jrcxz 1f\n mov $1, %eax\n ret\n 1: mov $2, %eax\n ret");
FUNCTION(finds_itself, "call 1f\n 1: pop %rax\n ret");

int main(void)
{
	for (long i = 0; i < 10; i++) {
		SAY("%ld %ld %ld %ld ", loads(i), compares(i), branches(i), calls_first(i));
		SAY("%ld %ld %ld ", calls_indirect(i), jumps_first(i), counts_down(0, 0, 0, i));
		SAY("%ld\n", finds_itself() - (long)finds_itself);
	}
	return 0;
}
