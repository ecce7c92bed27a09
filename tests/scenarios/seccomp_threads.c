// Threads that start inside a sandbox, which allows only what libc needs for them.
// calls: worker=4 mix=4000000
// modes: usual -uprobe
#include "sandbox.h"

TRACED void *worker(void *unused)
{
	churn(1000000);
	return unused;
}

int main(void)
{
	ALLOW_ONLY(SYS_clone, SYS_clone3, SYS_exit, SYS_futex, SYS_mmap, SYS_mprotect, SYS_munmap,
		   SYS_madvise, SYS_brk, SYS_getrandom, SYS_rseq, SYS_set_robust_list,
		   SYS_rt_sigaction, SYS_rt_sigprocmask);
	run_threads(4, worker);
	SAY("done\n");
	_exit(0);
}
