/*
 * Holds a process's threads still by ptrace, so that its code can be changed:
 *
 *	tracee_open(&tracee, pid);
 *	hold_all(&hold, &tracee);
 *	tracee_write(&tracee, address, bytes, size);
 *	hold_release(&hold);
 *
 * A blocked system call goes on afterwards, and no signal is lost. If weft dies, the kernel lets
 *the threads go. One thread of weft's does it all, with SIGCHLD blocked in every thread.
 */
#pragma once

#include <signal.h>

#include "arch_remote.h"
#include "user/capture/inject/tracee.h"

/* The codes of a stop at the entry or exit of a system call, and of one that weft asks for. */
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define EVENT_SHIFT 8
#define INTERRUPT_STOP (SIGTRAP | PTRACE_EVENT_STOP << EVENT_SHIFT)

struct held_thread {
	pid_t tid;
	bool is_stopped;
	bool is_touchy; /* it is in a call that any stop disturbs */
	int signal; /* that it was about to take */
	struct arch_thread state;

	/* On its way to the stop. */
	bool is_asked;
	struct sleeping_call seen;
	int sleeps; /* how often it had slept by then */
	enum {
		REPLAY_NONE,
		REPLAY_ENTERING,
		REPLAY_LEAVING
	} replay;
};

struct hold {
	const struct tracee *tracee;
	ARRAY(struct held_thread) threads;
	mapping_list mappings; /* all of them, lowest first, as they are during the hold */
	uint64_t started_ns;
	bool has_raised_priority;
};

/* These return 0, or a negative errno with nothing held. */
int hold_all(struct hold *hold, const struct tracee *tracee);
int hold_one(struct hold *hold, const struct tracee *tracee, pid_t tid);

/* Returns for how long they were held. */
uint64_t hold_release(struct hold *hold);

/*
 * Waits for the thread's next stop, and returns its code: a signal, and above that an event of
 * ptrace's. Returns -ESRCH if it has ended, or -ETIMEDOUT.
 */
int hold_await_stop(pid_t tid, uint64_t deadline_ns);

/* A place where a thread will go on: where it stands, or where a signal has interrupted it. */
struct resumption {
	uint64_t pc;
	uint64_t slot; /* where the signal's frame holds that; 0 for the thread's own */
	bool is_doubtful; /* the frame may be left over from a handler that has returned */
	bool was_waiting; /* in a system call that the signal cut short, and not for a lock */
};

typedef ARRAY(struct resumption) resumption_list;

/* In place of what @places held. The thread's own comes first. */
void hold_list_resumptions(const struct hold *hold, const struct held_thread *thread,
			   resumption_list *places);

void hold_redirect(const struct hold *hold, struct held_thread *thread,
		   const struct resumption *place, uint64_t pc);

/* Whether it is on its own stack, with so much of that left. */
bool hold_has_stack_room(const struct hold *hold, const struct held_thread *thread, size_t bytes);

/* The signals that it blocks. */
uint64_t hold_signal_mask(const struct held_thread *thread);

/* The mapping that holds @address, or NULL. */
const struct mapping *hold_mapping_at(const struct hold *hold, uint64_t address);
