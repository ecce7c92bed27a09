/* A thread that ptrace has stopped: its registers, and how to make it call a function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include "cpu_remote.h"

#define ARCH_NO_SYSCALL (-1L)

/* The kernel's own results, which it turns into a restart or into EINTR. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

static inline bool asks_for_restart(long result)
{
	return (result <= -ERESTARTSYS && result >= -ERESTARTNOHAND) ||
	       result == -ERESTART_RESTARTBLOCK;
}

bool arch_thread_read(pid_t tid, struct arch_thread *thread);
bool arch_thread_write(pid_t tid, const struct arch_thread *thread);

/*
 * Where ARCH_REPLAYS_CALLS, only a stop at the exit of a system call shows how that has ended. So a
 * thread that has been waiting makes its call again, and is stopped at once. The first returns
 * whether it has to, and then sets @thread before the call. The second updates it at that exit.
 *
 * There, some registers can be written only at other stops, and the kernel keeps the first argument
 * of a call as it was at the entry.
 */
bool arch_thread_prepare_replay(struct arch_thread *thread);
bool arch_thread_read_replayed(pid_t tid, struct arch_thread *thread);

/* And a call that has ended counts as none, until this tells what it was while it waited there. */
void arch_thread_recall(struct arch_thread *thread, const long call[7]);

uint64_t arch_thread_pc(const struct arch_thread *thread);
void arch_thread_set_pc(struct arch_thread *thread, uint64_t pc);
uint64_t arch_thread_sp(const struct arch_thread *thread);

/* Its thread pointer, or 0 if glibc has not made it. @memory is its /proc/PID/mem. */
uint64_t arch_thread_storage(const struct arch_thread *thread, int memory);

/* The system call that it is leaving, then the arguments; or ARCH_NO_SYSCALL, in @call[0] too. */
long arch_thread_syscall(const struct arch_thread *thread, long call[7]);
long arch_thread_result(const struct arch_thread *thread);

/* Whether that call has waited and done nothing, and will be made again. */
bool arch_thread_will_restart(const struct arch_thread *thread);

/* For a call that has failed with EINTR: it now does so only if a signal's handler runs. */
void arch_thread_undo_interruption(struct arch_thread *thread);

/* At the entry of a system call: makes @call instead, and then goes on at @pc. */
bool arch_thread_replace_syscall(pid_t tid, const long call[7], uint64_t pc);

/* As libweft.so does it, for plan_link(). */
void arch_remote_shift_distance(uint8_t *field, int32_t bytes);

/* Code in libc or the vDSO that returns from a signal's handler, or NULL. */
const uint8_t *arch_find_signal_return(const uint8_t *code, size_t size);

/*
 * A frame on the thread's stack, as for a signal. A function that is called on it returns to the
 * code above, which gives the thread its registers and its signal mask back without any help.
 */
struct arch_detour {
	uint64_t signal_return; /* in */
	uint64_t blocked; /* in: the signal mask */
	size_t room_bytes; /* in: how much the caller wants for itself */
	uint64_t room;
	uint64_t result; /* where the frame holds the result of a system call */
	uint64_t start; /* its lowest address */

	/* For arch/ alone. */
	void *vectors;
	size_t vector_bytes;
};

/* Whether the processor is in a mode that allows it. */
bool arch_detour_is_possible(pid_t tid);

/* Writes the frame for @thread as it stands. Whether or not it succeeds, call the last below. */
bool arch_detour_begin(struct arch_detour *detour, pid_t tid, const struct arch_thread *thread,
		       int memory);

/* Changes @thread so that it calls @function there. */
void arch_detour_call(const struct arch_detour *detour, struct arch_thread *thread,
		      uint64_t function, uint64_t first, uint64_t second);

/* Gives it back all that a call may change, as the frame would, and wipes the frame. */
bool arch_detour_undo(const struct arch_detour *detour, pid_t tid, const struct arch_thread *thread,
		      int memory);
void arch_detour_free(struct arch_detour *detour);

/* What a signal's frame tells of the code that it has interrupted. */
struct arch_signal_frame {
	size_t pc_index; /* among the words */
	uint64_t sp;
	uint64_t blocked;
	long result; /* of a system call, if it had just made one, */
	uint64_t second_argument; /* and that call's */
};

/* Whether the @code before some address ends with the instruction that makes a system call. */
bool arch_ends_with_syscall(uint32_t code);

/* Finds the next frame in the @count @words of a stack. @frame starts as zeroes. */
bool arch_next_signal_frame(const uint64_t *words, size_t count, struct arch_signal_frame *frame);
