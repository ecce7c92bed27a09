/*
 * Where ARCH_REPLAYS_CALLS, a stop destroys the first argument of a call that it ends. /proc shows
 * that while the thread sleeps, so each is stopped right after it has been seen asleep.
 */
#include "user/capture/inject/stop.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define NAP_US 500

/* One that runs all the while is stopped anyway: later if it mostly runs in the kernel. */
#define USER_NAPS 8
#define KERNEL_NAPS 32

static int count_sleeps(pid_t tid)
{
	return procfs_id(tid, "voluntary_ctxt_switches:");
}

/* Returns false while it runs. Those that wait most often are repeated by the kernel itself. */
static bool is_seen_asleep(struct held_thread *thread)
{
	const long *number = thread->seen.call;

	if (!procfs_sleeping_call(thread->tid, &thread->seen))
		return false;
	if (*number == SYS_futex || *number == SYS_ppoll || *number == SYS_clock_nanosleep) {
		thread->seen.pc = 0;
		return true;
	}
	thread->sleeps = count_sleeps(thread->tid);
	return procfs_sleeping_call(thread->tid, &thread->seen);
}

static bool is_due(pid_t tid, int naps)
{
	if (naps == USER_NAPS)
		return procfs_stat(tid, tid, STAT_USER_TICKS) >
		       procfs_stat(tid, tid, STAT_KERNEL_TICKS);
	return naps == KERNEL_NAPS;
}

void stop_ask(struct held_thread *threads, size_t count)
{
	size_t left = count;

	for (int naps = 0; left; naps++) {
		for (struct held_thread *thread = threads; thread < threads + count; thread++) {
			if (thread->is_asked || (ARCH_REPLAYS_CALLS && !is_seen_asleep(thread) &&
						 !is_due(thread->tid, naps)))
				continue;
			ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
			thread->is_asked = true;
			left--;
		}
		if (left)
			usleep(NAP_US);
	}
}

/* If it has slept once more beside the stop, it may be in another call that looks the same. */
static void recall(struct held_thread *thread)
{
	const struct sleeping_call *seen = &thread->seen;

	if (seen->pc && seen->pc == arch_thread_pc(&thread->state) &&
	    seen->sp == arch_thread_sp(&thread->state) &&
	    count_sleeps(thread->tid) - thread->sleeps <= 1)
		arch_thread_recall(&thread->state, seen->call);
}

static bool read_state(struct held_thread *thread, int code, bool is_entering)
{
	long call[7];

	if (code == SYSCALL_STOP)
		return arch_thread_read_replayed(thread->tid, &thread->state);
	/* A signal has come before the replay, so the call's failure may be due after all. */
	if (is_entering && arch_thread_syscall(&thread->state, call) != ARCH_NO_SYSCALL)
		return arch_thread_write(thread->tid, &thread->state);
	if (!arch_thread_read(thread->tid, &thread->state))
		return false;
	recall(thread);
	return true;
}

/* With a handler to run, or the whole process stopped, the call ends as it would without weft. */
static bool begins_replay(struct held_thread *thread, int code)
{
	struct arch_thread before = thread->state;

	if (!arch_thread_prepare_replay(&before) ||
	    (code != INTERRUPT_STOP &&
	     !(thread->signal && procfs_ignores_signal(thread->tid, thread->signal))))
		return false;
	thread->replay = REPLAY_ENTERING;
	arch_thread_write(thread->tid, &before);
	ptrace(PTRACE_SYSCALL, thread->tid, 0, 0);
	return true;
}

/* Some calls, such as epoll_wait, fail on any stop. close has done its work when it says so. */
bool stop_note(struct held_thread *thread, int code)
{
	const bool is_entering = thread->replay == REPLAY_ENTERING;
	long call[7];

	if (is_entering && code == SYSCALL_STOP) {
		thread->replay = REPLAY_LEAVING;
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
		ptrace(PTRACE_SYSCALL, thread->tid, 0, 0);
		return true;
	}
	thread->replay = REPLAY_NONE;
	thread->signal = code >> EVENT_SHIFT || code == SYSCALL_STOP ? 0 : code;
	if (!read_state(thread, code, is_entering))
		return false;
	if (begins_replay(thread, code))
		return true;
	thread->is_stopped = true;
	if (arch_thread_syscall(&thread->state, call) == ARCH_NO_SYSCALL || *call == SYS_close ||
	    arch_thread_result(&thread->state) != -EINTR)
		return true;
	thread->is_touchy = true;
	arch_thread_undo_interruption(&thread->state);
	return arch_thread_write(thread->tid, &thread->state);
}
