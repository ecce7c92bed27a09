/*
 * Holds a launched program's processes, by ptrace, wherever they need new probes. Signals are
 * passed on as they are. If weft dies, the kernel lets every thread go on.
 */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/capture/procfs.h"
#include "user/capture/uprobe/state.h"

/* A record can lie behind another CPU's unfinished one. Only a lost one takes this long. */
#define NEWS_PATIENCE_NS NS_PER_SECOND

const char *uprobe_engine_hold(struct uprobe_engine *engine, pid_t pid)
{
	const long stops =
		PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
	struct followed_process *process;

	if (ptrace(PTRACE_SEIZE, pid, NULL, stops))
		return "it needs ptrace, which a debugger has taken or a security policy forbids; "
		       "start the program by itself, and attach with -p";
	process = process_add(engine, pid, getpid());
	process->is_held = true;
	engine_tell_following(engine, process);
	return NULL;
}

/* With @is_stale, the stop has come with news of its own. */
static struct followed_process *catch_up(struct uprobe_engine *engine, pid_t tid, bool is_stale)
{
	uint64_t deadline_ns = monotonic_ns() + NEWS_PATIENCE_NS;
	const struct followed_thread *thread;

	for (;;) {
		engine_read(engine);
		thread = thread_find(engine, tid);
		if ((thread && (!is_stale || thread->process->stale_tid)) ||
		    monotonic_ns() > deadline_ns ||
		    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &(long){ 0 }))
			return thread ? thread->process : NULL;
		sched_yield();
	}
}

/* Only under ptrace does a signal that is ignored wake a thread, and fail its epoll_wait. */
static void hide_ignored_signal(pid_t tid, int number)
{
	if (arch_call_was_interrupted(tid) && procfs_ignores_signal(tid, number))
		arch_restart_call(tid);
}

int uprobe_engine_take_stop(struct uprobe_engine *engine, pid_t tid, int wait_status)
{
	int event = wait_status >> 16, number = WSTOPSIG(wait_status);
	bool is_group_stop = event == PTRACE_EVENT_STOP && number != SIGTRAP;
	bool is_in_loader, has_news;
	struct followed_process *process = NULL;
	siginfo_t signal;

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal) && errno == ESRCH)
		return event || number == SIGTRAP ? 0 : number;
	is_in_loader =
		!event && (number == SIGCHLD || number == SIGSTOP) && signal.si_code == SI_KERNEL;
	has_news = is_in_loader || event == PTRACE_EVENT_EXEC;
	if (engine && (has_news || event == PTRACE_EVENT_STOP))
		process = catch_up(engine, tid, false);
	if (process && event == PTRACE_EVENT_EXEC && process->files.count)
		process = catch_up(engine, tid, true);
	if (process && has_news)
		process->stale_tid = tid;
	if (process)
		modules_refresh(engine, process);

	if (event || is_in_loader)
		number = 0;
	else
		hide_ignored_signal(tid, number);
	if (!engine || (process && !process->is_held))
		ptrace(PTRACE_DETACH, tid, NULL, (long)number);
	else
		ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, NULL, (long)number);
	return is_group_stop ? WSTOPSIG(wait_status) : 0;
}
