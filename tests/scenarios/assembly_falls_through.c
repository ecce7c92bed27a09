// Hand-written functions run on into the next: at once, and through what looks like padding.
// arch: x86_64
// flags: -fno-toplevel-reorder
// compilers: gcc
// modes: plain stripped
// calls: main=1
// calls-unless-skipped: brief=10 padded=20 last=30
#include "assembly.h"

int brief(int x), padded(int x), last(int x);

FUNCTION(brief, "inc %edi");
FUNCTION(padded, "add $70000, %edi");
__asm__(".pushsection .text\n .fill 12, 1, 0x90\n .popsection");
FUNCTION(last, "mov %edi, %eax\n 1: shr %eax\n cmp $9, %eax\n ja 1b\n add %edi, %eax\n ret");

int main(void)
{
	for (int i = 0; i < 10; i++)
		SAY("%d %d %d\n", brief(i), padded(i), last(i));
	return 0;
}
