/* Stops one thread after another, until one stands where an allocator cannot be in progress. */
#include "user/capture/inject/safe_point.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/capture/inject/borrow.h"

/* The processes that are refused share the first; each has the second anyway. */
#define PATIENCE_NS (3 * NS_PER_SECOND)
#define LEAST_PATIENCE_NS (200 * NS_PER_MS)
#define STRICT_SHARE 10
#define NAP_NS (500 * NS_PER_US)
#define LOADER_DATA_LIMIT_BYTES 65536
#define VDSO_BYTES 16384

/* No allocator makes these. */
static const long harmless_calls[] = {
	SYS_ppoll,	     SYS_pselect6,	  SYS_epoll_pwait,     SYS_epoll_pwait2,
	SYS_epoll_ctl,	     SYS_io_uring_enter,  SYS_io_getevents,    SYS_nanosleep,
	SYS_clock_nanosleep, SYS_restart_syscall, SYS_rt_sigtimedwait, SYS_rt_sigsuspend,
	SYS_wait4,	     SYS_waitid,	  SYS_accept,	       SYS_accept4,
	SYS_connect,	     SYS_recvfrom,	  SYS_recvmsg,	       SYS_recvmmsg,
	SYS_sendto,	     SYS_sendmsg,	  SYS_sendmmsg,	       SYS_sendfile,
	SYS_splice,	     SYS_pread64,	  SYS_pwrite64,	       SYS_readv,
	SYS_fsync,	     SYS_fdatasync,	  SYS_flock,	       SYS_fcntl,
	SYS_ioctl,	     SYS_msgrcv,	  SYS_semtimedop,      SYS_semop,
	SYS_mq_timedreceive, SYS_getppid,	  ARCH_OLD_WAITS
};

/* Whatever has a malloc, the loader, and the vDSO, which those call. */
static bool may_hold_lock(const struct survey *survey, uint64_t pc)
{
	array_for_each(loaded, &survey->modules)
		if (survey_module_holds(loaded, pc))
			return module_is_loader(loaded->module) ||
			       survey_symbol(loaded, "malloc", NULL);
	return pc - survey->vdso < VDSO_BYTES;
}

/* Others than glibc's wait for their locks through syscall(), as std::atomic does for a change. */
static bool may_wait_for_allocator(const struct survey *survey, uint64_t pc)
{
	size_t size = 0;
	const uint64_t wrapper = survey_symbol(&survey->libc, "syscall", &size);

	if (pc - wrapper >= size)
		return may_hold_lock(survey, pc);
	array_for_each(loaded, &survey->modules)
		if (loaded->bias != survey->libc.bias && survey_symbol(loaded, "malloc", NULL))
			return true;
	return false;
}

/* Allocators read settings, complain on standard error, and wait for plain locks. */
static bool call_is_harmless(const struct survey *survey, const long call[7], uint64_t pc,
			     bool has_waited)
{
	if (*call == SYS_read)
		return has_waited;
	if (*call == SYS_write || *call == SYS_writev)
		return (int)call[1] != STDERR_FILENO;
	if (*call == SYS_futex && (call[2] & FUTEX_CMD_MASK) == FUTEX_WAIT)
		return !may_wait_for_allocator(survey, pc);
	if (*call == SYS_futex)
		return (call[2] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
	for (size_t at = 0; at < COUNT_OF(harmless_calls); at++)
		if (*call == harmless_calls[at])
			return true;
	return false;
}

/* In the order of preference. */
enum prospect {
	PROSPECT_IDLE,
	PROSPECT_RUNNING,
	PROSPECT_WRITING, /* a stop may cut that short */
	PROSPECT_NONE
};

static enum prospect prospect_of(const struct survey *survey, pid_t tid)
{
	struct sleeping_call seen;
	const long *call = seen.call;

	if (!procfs_sleeping_call(tid, &seen) || *call == ARCH_NO_SYSCALL)
		return PROSPECT_RUNNING;
	if (!call_is_harmless(survey, call, seen.pc, true))
		return PROSPECT_NONE;
	return *call == SYS_write || *call == SYS_writev || *call == SYS_sendto ||
			       *call == SYS_sendmsg ||
			       (*call == SYS_recvfrom && call[4] & MSG_WAITALL) ?
		       PROSPECT_WRITING :
		       PROSPECT_IDLE;
}

/* Its locks are recursive mutexes somewhere in its data, whose layout is private. */
static bool loader_is_locked(const struct survey *survey)
{
	size_t size = 0;
	uint64_t address = survey_symbol(&survey->loader, "_rtld_global", &size);
	char *data = must_calloc(size = MIN(size, LOADER_DATA_LIMIT_BYTES), 1);
	bool is_locked = !tracee_read(survey->tracee, address, data, size);

	for (size_t at = 0; at + sizeof(pthread_mutex_t) <= size; at += sizeof(uint64_t)) {
		const pthread_mutex_t *mutex = (const pthread_mutex_t *)(data + at);

		is_locked |= mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
			     (mutex->__data.__lock == 1 || mutex->__data.__lock == 2) &&
			     mutex->__data.__owner > 0 && mutex->__data.__nusers == 1;
	}
	free(data);
	return is_locked;
}

static bool is_safe(const struct hold *hold, const struct survey *survey, bool is_strict)
{
	const struct held_thread *thread = hold->threads.items;
	resumption_list places = { 0 };
	long call[7];
	bool is_in_call = arch_thread_syscall(&thread->state, call) != ARCH_NO_SYSCALL &&
			  call_is_harmless(survey, call, arch_thread_pc(&thread->state),
					   arch_thread_will_restart(&thread->state));
	bool is_clear = borrow_is_possible(hold, thread);

	hold_list_resumptions(hold, thread, &places);
	/* A process that was forked in a handler, as PostgreSQL's are, has that frame for good. */
	array_for_each(place, &places)
		if (place->slot ? !place->was_waiting && (is_strict || !place->is_doubtful) :
				  !is_in_call)
			is_clear &= !may_hold_lock(survey, place->pc);
	array_free(&places);
	return is_clear && !loader_is_locked(survey);
}

static int try_threads(struct hold *hold, const struct survey *survey, enum prospect wanted,
		       bool is_strict, uint64_t *longest_pause_ns)
{
	pid_list threads = { 0 };
	int error = -EBUSY;

	procfs_list_threads(survey->tracee->pid, &threads);
	if (!threads.count)
		error = -ESRCH;
	for (size_t at = 0; at < threads.count && error == -EBUSY; at++) {
		if (prospect_of(survey, threads.items[at]) != wanted)
			continue;
		error = hold_one(hold, survey->tracee, threads.items[at]);
		if (error == -ESRCH) {
			error = -EBUSY;
		} else if (!error && !is_safe(hold, survey, is_strict)) {
			uint64_t pause_ns = hold_release(hold);

			*longest_pause_ns = MAX(*longest_pause_ns, pause_ns);
			error = -EBUSY;
		}
	}
	array_free(&threads);
	return error;
}

int safe_point_hold(struct hold *hold, const struct survey *survey, struct injector *injector)
{
	const uint64_t patience_ns =
		MAX(PATIENCE_NS - MIN(PATIENCE_NS, injector->waited_ns), LEAST_PATIENCE_NS);
	const uint64_t start_ns = monotonic_ns();
	int error = -EBUSY;

	for (uint64_t spent_ns = 0; error == -EBUSY && spent_ns < patience_ns;
	     spent_ns = monotonic_ns() - start_ns) {
		const bool is_strict = spent_ns < patience_ns / STRICT_SHARE;

		for (enum prospect wanted = PROSPECT_IDLE;
		     error == -EBUSY && !loader_is_locked(survey) &&
		     wanted < (is_strict ? PROSPECT_WRITING : PROSPECT_NONE);
		     wanted++)
			error = try_threads(hold, survey, wanted, is_strict,
					    &injector->longest_pause_ns);
		if (error == -EBUSY && !injector->nap(injector->context, NAP_NS))
			error = -EINTR;
	}
	if (error == -EBUSY)
		injector->waited_ns += patience_ns;
	return error;
}
