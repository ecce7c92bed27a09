/* Sends a thread whose transfer was cut short into the library, on a frame that leads back. */
#include "user/capture/inject/transfer.h"

#include <linux/major.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "format/residence.h"

#define STACK_BYTES 16384

/* Elsewhere a short count is no accident. Only from a stream may more be read. */
static bool is_stream(pid_t tid, long fd, bool for_reading)
{
	char *path = must_format("/proc/%d/fd/%d", tid, (int)fd), protocol[32] = "";
	struct stat about;
	bool is_one = !stat(path, &about) &&
		      (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode) ||
		       (S_ISCHR(about.st_mode) && major(about.st_rdev) == UNIX98_PTY_SLAVE_MAJOR));

	if (for_reading)
		is_one = getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) >
				 0 &&
			 (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
	free(path);
	return is_one;
}

/* Under ptrace, a signal that is ignored interrupts too. */
static bool runs_handler(const struct held_thread *thread)
{
	return thread->signal && procfs_has_signal(thread->tid, "SigCgt:", thread->signal);
}

bool transfer_is_short(const struct held_thread *thread)
{
	const long plain_flags = MSG_NOSIGNAL | MSG_MORE;
	long call[7], number = arch_thread_syscall(&thread->state, call);
	long done = arch_thread_result(&thread->state);
	bool is_short =
		number == SYS_writev || (number == SYS_write && done < call[3]) ||
		(number == SYS_sendmsg && !((int)call[3] & ~plain_flags)) ||
		(number == SYS_sendto && done < call[3] && !((int)call[4] & ~plain_flags)) ||
		(number == SYS_recvfrom && done < call[3] && (int)call[4] == MSG_WAITALL);

	return is_short && done > 0 && !runs_handler(thread) &&
	       is_stream(thread->tid, call[1], number == SYS_recvfrom);
}

/* One that is cut short in the library's own loop just goes round it again. */
void transfer_resume(const struct hold *hold, struct held_thread *thread)
{
	const struct tracee *tracee = hold->tracee;
	const uint64_t pc = arch_thread_pc(&thread->state);
	struct transfer transfer;
	struct arch_detour detour = { .signal_return = tracee->library.signal_return,
				      .blocked = hold_signal_mask(thread),
				      .room_bytes = sizeof(transfer) };

	if (!tracee->library.start || (pc >= tracee->library.start && pc < tracee->library.end) ||
	    !hold_has_stack_room(hold, thread, STACK_BYTES))
		return;
	arch_thread_syscall(&thread->state, transfer.call);
	if (arch_detour_begin(&detour, thread->tid, &thread->state, tracee->memory)) {
		transfer.result = (long *)detour.result;
		if (tracee_put(tracee, detour.room, &transfer)) {
			arch_detour_call(&detour, &thread->state, tracee->library.finish_transfer,
					 detour.room, 0);
			arch_thread_write(thread->tid, &thread->state);
		}
	}
	arch_detour_free(&detour);
}
