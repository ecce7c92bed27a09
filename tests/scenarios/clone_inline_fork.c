// The fork system call, made by an instruction of the program's own. Both sides then run at once.
// arch: x86_64
// calls: raw_fork=1 churn=2 mix=600000
#include "scenario.h"

#include <sys/syscall.h>

TRACED long raw_fork(void)
{
	long result = SYS_fork;

	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
	return result;
}

int main(void)
{
	long child = raw_fork();
	unsigned sum = churn(300000);

	if (child == 0)
		_exit(0);
	await_child(child);
	SAY("sum %u\n", sum);
	return 0;
}
