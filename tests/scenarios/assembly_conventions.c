// Private conventions: flags and scratch registers pass in and out, and a callee pops its
// argument.
// arch: x86_64
// modes: plain
// calls: carries=20000 use_carry=20000 use_scratch=20000 use_stack=20000
// calls-unless-skipped: takes_carry=20000 scratch=20000 pops=20000
#include "assembly.h"

long use_carry(long x), use_scratch(long x), use_stack(long x);

FUNCTION(carries, "cmp $10000, %rdi\n ret");
FUNCTION(takes_carry, "mov $1000, %eax\n adc $0, %eax\n ret");
FUNCTION(use_carry, "nopl 0(%rax, %rax)\n nop\n call carries\n call takes_carry\n ret");
FUNCTION(scratch, "lea 1000(%r10, %r11), %r11\n lea 1(%rax), %r10\n ret");
FUNCTION(use_scratch, "mov %rdi, %r10\n mov %rdi, %r11\n mov %rdi, %rax\n call scratch\n"
		      "lea (%r10, %r11, 2), %rax\n ret");
FUNCTION(pops, "mov 8(%rsp), %rax\n ret $8");
FUNCTION(use_stack, "add $70000, %rdi\n push %rdi\n call pops\n ret");

int main(void)
{
	long sums[3] = { 0 };

	for (int i = 0; i < 20000; i++) {
		sums[0] += use_carry(i);
		sums[1] += use_scratch(i);
		sums[2] += use_stack(i);
	}
	SAY("%ld %ld %ld\n", sums[0], sums[1], sums[2]);
	return 0;
}
