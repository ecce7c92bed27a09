/* Chooses kernel functions: those that patterns name, or else the usual ones; never unsafe ones. */
#include "user/capture/kernel/candidates.h"

#include <fnmatch.h>
#include <string.h>

#include "user/base/sorted.h"

#define NOT_CHOSEN UINT32_MAX

/* clang-format off */
static const char *const denied[] = {
	/* The probes themselves run through these. */
	"bpf_*", "__bpf_*", "*migrate_*able", "*rcu_*", "update_prog_stats", "inc_misses_counter",
	"preempt_count_*", "*_spin_*", "*idle*", "*trace*", "*fprobe*", "*rethook*", "*kprobe*",
	"*kretprobe*", "*nofault*", "*perf_*", "*nmi*", "*text_poke*", "*int3*",
	/* These do not return, or not in the visit or the thread in which they were called. */
	"do_exit", "do_group_exit", "do_task_dead", "make_task_dead", "*_and_exit", "kthread_exit",
	"*panic*", "*__switch_to*", "ret_from_fork*", "syscall_exit_*", "exit_to_user_mode_*",
	/* The system call is there already. */
	"__x64_sys_*", "__ia32_*", "__x64_compat_sys_*", "x64_sys_call", "ia32_sys_call",
	/* The compiler's pieces of functions. */
	"*.cold*",
};

/* The main paths of system calls and faults. Those before the first glob are hooked everywhere. */
static const char *const usual[] = {
	"vfs_read", "vfs_write", "ksys_read", "ksys_write", "do_sys_openat2", "do_filp_open",
	"path_openat", "vfs_open", "filp_close", "vfs_statx", "vfs_fsync_range", "iterate_dir",
	"filemap_read", "generic_perform_write", "submit_bio", "io_schedule", "schedule",
	"pipe_read", "pipe_write", "handle_mm_fault", "do_wp_page", "filemap_fault", "do_swap_page",
	"vm_mmap_pgoff", "do_mmap", "__vm_munmap", "do_madvise", "kernel_clone", "copy_process",
	"bprm_execve", "kernel_wait4", "do_wait", "do_futex", "futex_wait", "futex_wake",
	"hrtimer_nanosleep", "do_nanosleep", "do_epoll_wait", "do_sys_poll", "do_select",
	"__sys_connect", "__sys_accept4", "__sys_sendto", "__sys_recvfrom", "sock_recvmsg",
	"tcp_sendmsg", "tcp_recvmsg", "udp_sendmsg", "udp_recvmsg", "unix_stream_sendmsg",
	"unix_stream_recvmsg", "try_to_wake_up",

	"do_*", "__do_*", "ksys_*", "kernel_*", "__sys_*", "vfs_*", "path_*", "filename_*",
	"lookup_*", "*_file_read_iter", "*_file_write_iter", "*_sync_file", "*_write_begin",
	"*_write_end", "*_writepages", "*_readahead", "filemap_*", "generic_file_*", "iomap_*",
	"shmem_*", "pipe_*", "*_pipe_read", "*_pipe_write", "tty_*", "n_tty_*", "ep_*", "futex_*",
	"schedule_*", "wait_for_*", "wake_up_*", "hrtimer_start*", "mmap_*", "unmap_*", "mprotect_*",
	"dup_*", "copy_page_range", "load_elf_*", "__handle_mm_fault", "*alloc_pages*", "sock_*",
	"__sock_*", "inet_*", "tcp_*", "udp_*", "unix_*", "ip_*", "__dev_queue_xmit", "submit_*",
};
/* clang-format on */

static uint32_t find_glob(const char *const *globs, size_t count, const char *name)
{
	for (size_t at = 0; at < count; at++)
		if ((*globs[at] == '*' || *globs[at] == *name) && !fnmatch(globs[at], name, 0))
			return (uint32_t)at;
	return NOT_CHOSEN;
}

/* A function that a filter names is hooked beside the usual ones; with -P, only those named are. */
static uint32_t rank_of(const char *name, const struct record_options *options)
{
	const struct trace_function function = { .name = name, .flags = FUNCTION_KERNEL };
	uint32_t rank = find_glob(usual, COUNT_OF(usual), name);

	rank += rank != NOT_CHOSEN;
	array_for_each(rule, &options->kernel.rules)
		if (!rule->unpatch)
			rank = NOT_CHOSEN;
	if (filter_choose(options->filter, &function, KERNEL_MODULE).possible_flags & ~TRIGGER_HIDE)
		rank = 0;
	array_for_each(rule, &options->kernel.rules)
		if (pattern_matches(rule->pattern, name))
			rank = rule->unpatch ? NOT_CHOSEN : 0;
	return rank;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct candidate *)left)->name,
		      ((const struct candidate *)right)->name);
}

static int by_rank(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->rank != b->rank ? ORDER(a->rank, b->rank) : by_name(a, b);
}

void candidates_choose(struct candidates *candidates, char *text,
		       const struct record_options *options)
{
	ARRAY(struct candidate) all = { 0 };

	*candidates = (struct candidates){ .text = text };
	while (text && *text) {
		char *line = strsep(&text, "\n"), *name = strsep(&line, " \t");

		array_push(&all, (struct candidate){ name, 0 });
	}
	array_sort(&all, by_name);
	array_for_each(one, &all) {
		/* A name that two functions share cannot be hooked by. */
		if ((one > all.items && !by_name(one, one - 1)) ||
		    (one + 1 < all.items + all.count && !by_name(one, one + 1)))
			continue;
		candidates->offered++;
		one->rank = rank_of(one->name, options);
		if (one->rank == NOT_CHOSEN ||
		    find_glob(denied, COUNT_OF(denied), one->name) != NOT_CHOSEN)
			continue;
		candidates->asked_for += !one->rank;
		array_push(&candidates->chosen, *one);
	}
	array_sort(&candidates->chosen, by_rank);
	array_free(&all);
}

void candidates_free(struct candidates *candidates)
{
	array_free(&candidates->chosen);
	free(candidates->text);
}
