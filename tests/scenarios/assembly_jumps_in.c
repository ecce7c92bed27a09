// Hand-written code jumps into another function's first bytes: directly, and through a table.
// arch: x86_64
// modes: plain stripped
// calls: main=1
// calls-unless-skipped: doubled=10 jumps_in=10 tripled=10 jumps_by_table=10
#include "assembly.h"

int doubled(int x), jumps_in(int x), tripled(int x), jumps_by_table(int x);

FUNCTION(doubled, "add %edi, %edi\n .Ldoubled: lea 1000(%rdi), %eax\n ret");
FUNCTION(jumps_in, "add $70000, %edi\n jmp .Ldoubled");
FUNCTION(tripled, "lea (%rdi, %rdi, 2), %edi\n .Ltripled: lea 2000(%rdi), %eax\n ret");
FUNCTION(jumps_by_table, "add $90000, %edi\n jmp *.Ltable(%rip)");
__asm__(".pushsection .data\n .balign 8\n .Ltable: .quad .Ltripled\n .popsection");

int main(void)
{
	for (int i = 0; i < 10; i++)
		SAY("%d %d %d %d\n", doubled(i), jumps_in(i), tripled(i), jumps_by_table(i));
	return 0;
}
