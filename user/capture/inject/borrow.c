/*
 * A function returns into rt_sigreturn. That call is caught at its entry and another made in its
 * place, after which the thread stands before it again.
 */
#include "user/capture/inject/borrow.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/socket.h>
#include <unistd.h>

#include "user/base/clock.h"

#define CALL_STACK_BYTES 40960
#define PATIENCE_NS (10 * NS_PER_SECOND)
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* If one of these came while it was blocked, the kernel would drop the program's handler. */
#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGSYS))

struct descriptor_message {
	struct msghdr header;
	struct iovec piece;
	char byte;
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control;
};

/* If it ran other code now, the kernel would forget to abort the sequence. */
static bool is_in_restartable_sequence(const struct hold *hold, const struct held_thread *thread)
{
	struct __ptrace_rseq_configuration area = { 0 };
	struct rseq_cs sequence;
	uint64_t address;

	ptrace(PTRACE_GET_RSEQ_CONFIGURATION, thread->tid, sizeof(area), &area);
	return area.rseq_abi_pointer &&
	       tracee_get(hold->tracee, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs),
			  &address) &&
	       address && tracee_get(hold->tracee, address, &sequence) &&
	       arch_thread_pc(&thread->state) - sequence.start_ip < sequence.post_commit_offset;
}

bool borrow_is_possible(const struct hold *hold, const struct held_thread *thread)
{
	return !thread->signal && hold_has_stack_room(hold, thread, CALL_STACK_BYTES) &&
	       !is_in_restartable_sequence(hold, thread) && arch_detour_is_possible(thread->tid);
}

static bool set_mask(pid_t tid, uint64_t mask)
{
	return !ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}

static bool aim(struct borrow *borrow, uint64_t function, uint64_t first, uint64_t second)
{
	struct arch_thread state = borrow->thread->state;

	arch_detour_call(&borrow->detour, &state, function, first, second);
	return arch_thread_write(borrow->thread->tid, &state);
}

void borrow_begin(struct borrow *borrow, const struct hold *hold, struct held_thread *thread,
		  uint64_t signal_return)
{
	*borrow = (struct borrow){
		.hold = hold,
		.thread = thread,
		.detour = { .signal_return = signal_return,
			    .blocked = hold_signal_mask(thread),
			    .room_bytes = PATH_MAX },
		.idle_call = { SYS_getpid },
	};
	if (!arch_detour_begin(&borrow->detour, thread->tid, &thread->state,
			       hold->tracee->memory) ||
	    !aim(borrow, 0, 0, 0) || !set_mask(thread->tid, ~FAULTS))
		borrow->failure = -EFAULT;
}

uint64_t borrow_put(struct borrow *borrow, const void *bytes, size_t size)
{
	if (!borrow->failure &&
	    (size > PATH_MAX ||
	     !tracee_write(borrow->hold->tracee, borrow->detour.room, bytes, size)))
		borrow->failure = -EFAULT;
	return borrow->detour.room;
}

/* Runs it to the next entry or exit of a system call. A fault is not passed on, and ends it all. */
static bool step(struct borrow *borrow, struct __ptrace_syscall_info *stop)
{
	const pid_t tid = borrow->thread->tid;
	long signal = 0;

	while (!borrow->failure) {
		siginfo_t about = { 0 };
		int code = ptrace(PTRACE_SYSCALL, tid, 0, signal) ?
				   -ESRCH :
				   hold_await_stop(tid, monotonic_ns() + PATIENCE_NS);

		if (code == SYSCALL_STOP)
			return ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(*stop), stop) > 0;
		if (code >> EVENT_SHIFT > 0 && borrow->is_coming_back)
			aim(borrow, 0, borrow->idle_call[1], 0);
		signal = code > 0 && code < NSIG ? code : 0;
		if (code < 0)
			borrow->failure = code;
		else if (signal && SIGNAL_BIT(signal) & FAULTS &&
			 !ptrace(PTRACE_GETSIGINFO, tid, 0, &about) && about.si_code > 0)
			borrow->failure = -EFAULT;
	}
	return false;
}

/* Lets it run from where it has been aimed, and makes @call in place of its return. */
static long run(struct borrow *borrow, const long call[7])
{
	struct __ptrace_syscall_info stop;

	borrow->has_run |= !borrow->failure;
	while (step(borrow, &stop)) {
		if (stop.op == PTRACE_SYSCALL_INFO_EXIT && stop.exit.is_error)
			borrow->last_error = (int)-stop.exit.rval;
		if (stop.op != PTRACE_SYSCALL_INFO_ENTRY || stop.entry.nr != SYS_rt_sigreturn ||
		    stop.stack_pointer < borrow->detour.start)
			continue;
		if (arch_thread_replace_syscall(borrow->thread->tid, call,
						borrow->detour.signal_return) &&
		    step(borrow, &stop))
			return stop.exit.rval;
		break;
	}
	return borrow->failure = borrow->failure ?: -ESRCH;
}

/* A seccomp filter may see the first argument as it was before the call was replaced. */
long borrow_make_syscall(struct borrow *borrow, const long call[7])
{
	if (!borrow->failure && !aim(borrow, 0, call[1], 0))
		borrow->failure = -ESRCH;
	return run(borrow, call);
}

void borrow_call(struct borrow *borrow, uint64_t function, uint64_t first, uint64_t second)
{
	if (!borrow->failure && aim(borrow, function, first, second))
		run(borrow, borrow->idle_call);
}

/* @base is where @message lies in the process that is to use it. */
static void prepare_message(struct descriptor_message *message, uint64_t base)
{
	struct descriptor_message *there = (struct descriptor_message *)base;

	message->piece = (struct iovec){ &there->byte, 1 };
	message->header = (struct msghdr){ .msg_iov = &there->piece,
					   .msg_iovlen = 1,
					   .msg_control = &there->control,
					   .msg_controllen = sizeof(message->control) };
}

static long send_through(struct borrow *borrow, const int *pair, int fd)
{
	struct descriptor_message message = { .control.header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
								  .cmsg_level = SOL_SOCKET,
								  .cmsg_type = SCM_RIGHTS } };
	int process = pidfd_open(borrow->hold->tracee->pid, 0);
	int socket = pidfd_getfd(process, pair[0], 0);
	long result = -EPERM;
	uint64_t address;

	memcpy(CMSG_DATA(&message.control.header), &fd, sizeof(fd));
	prepare_message(&message, (uint64_t)&message);
	if (socket >= 0 && sendmsg(socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT) > 0) {
		memset(&message, 0, sizeof(message));
		prepare_message(&message, borrow->detour.room);
		address = borrow_put(borrow, &message, sizeof(message));
		result = borrow_syscall(borrow, SYS_recvmsg, pair[1], (long)address,
					MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
		if (result >= 0 && tracee_get(borrow->hold->tracee, address, &message))
			memcpy(&fd, CMSG_DATA(&message.control.header), sizeof(fd));
		if (result >= 0)
			result = message.control.header.cmsg_type == SCM_RIGHTS ? fd : -EMFILE;
	}
	close(socket);
	close(process);
	return result;
}

/* A pair of sockets works across all namespaces. Docker forbids the call that fetches one end. */
long borrow_give_descriptor(struct borrow *borrow, int fd, int access)
{
	long result = borrow_syscall(borrow, SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0,
				     (long)borrow->detour.room);
	char path[64];
	int pair[2];

	if (result < 0 || !tracee_get(borrow->hold->tracee, borrow->detour.room, &pair))
		return result < 0 ? result : -EFAULT;
	result = send_through(borrow, pair, fd);
	borrow_syscall(borrow, SYS_close, pair[0]);
	borrow_syscall(borrow, SYS_close, pair[1]);
	if (result != -EPERM || procfs_is_in_other_namespace(borrow->hold->tracee->pid, "pid"))
		return result;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	return borrow_syscall(borrow, SYS_openat, AT_FDCWD,
			      (long)borrow_put(borrow, path, strlen(path) + 1), access | O_CLOEXEC);
}

/*
 * What cannot be written at the exit of a call it gets back by a stop of another kind, and by one
 * more call, with the arguments of its own.
 */
static void come_back(struct borrow *borrow)
{
	const int failure = borrow->failure;

	arch_thread_syscall(&borrow->thread->state, borrow->idle_call);
	borrow->idle_call[0] = SYS_getpid;
	borrow->failure = 0;
	borrow->is_coming_back = true;
	ptrace(PTRACE_INTERRUPT, borrow->thread->tid, 0, 0);
	borrow_make_syscall(borrow, borrow->idle_call);
	borrow->failure = borrow->failure ?: failure;
}

/* One that has not come back in time is left to do so by itself. */
int borrow_end(struct borrow *borrow)
{
	struct held_thread *thread = borrow->thread;

	if (ARCH_REPLAYS_CALLS && borrow->has_run && borrow->failure != -ETIMEDOUT)
		come_back(borrow);
	if (borrow->failure == -ETIMEDOUT) {
		thread->is_stopped = false;
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	} else {
		set_mask(thread->tid, borrow->detour.blocked);
		arch_detour_undo(&borrow->detour, thread->tid, &thread->state,
				 borrow->hold->tracee->memory);
	}
	arch_detour_free(&borrow->detour);
	return borrow->failure;
}
