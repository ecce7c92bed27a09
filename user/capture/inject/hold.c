/* Stops threads and lets them go, in such a way that they do not notice. */
#include "user/capture/inject/hold.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/sorted.h"
#include "user/capture/inject/stop.h"
#include "user/capture/inject/transfer.h"

/* If some threads take longer to stop, the others are let go meanwhile. */
#define FIRST_PATIENCE_NS (25 * NS_PER_MS)
#define LAST_PATIENCE_NS (10 * NS_PER_SECOND)
#define LONGEST_NAP_NS NS_PER_MS
#define REAPER_NAP_NS (10 * NS_PER_MS)

#define STACK_SCAN_BYTES (UINT64_C(8) << 20)
#define FOREIGN_STACK_SCAN_BYTES (UINT64_C(128) << 10)
#define STACK_HOP_LIMIT 8

/* The stop stays unclaimed, so that its signal is still delivered if weft dies. */
int hold_await_stop(pid_t tid, uint64_t deadline_ns)
{
	const struct timespec nap = { .tv_nsec = LONGEST_NAP_NS };
	sigset_t news;

	sigemptyset(&news);
	sigaddset(&news, SIGCHLD);
	for (;;) {
		siginfo_t about = { 0 };

		if (waitid(P_PID, tid, &about, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
			return -ESRCH;
		if (about.si_pid && about.si_code == CLD_TRAPPED)
			return about.si_status;
		if (about.si_pid) {
			waitid(P_PID, tid, &about, WEXITED | WNOHANG | __WALL);
			return -ESRCH;
		}
		if (monotonic_ns() > deadline_ns)
			return -ETIMEDOUT;
		sigtimedwait(&news, NULL, &nap);
	}
}

/* Takes one stop of each, and forgets those that have ended. Returns whether any goes on. */
static bool take_stops(struct hold *hold, uint64_t deadline_ns, bool *all_stopped)
{
	bool has_news = false;
	size_t kept = 0;

	*all_stopped = true;
	array_for_each(thread, &hold->threads) {
		int code = thread->is_stopped ? 0 : hold_await_stop(thread->tid, deadline_ns);

		/* The first thread's end is not reported while there are others. */
		if (code == -ESRCH || (code > 0 && !stop_note(thread, code)) ||
		    (code == -ETIMEDOUT && thread->tid == hold->tracee->pid &&
		     tracee_thread_has_ended(thread->tid)))
			continue;
		has_news |= code > 0 && !thread->is_stopped;
		*all_stopped &= thread->is_stopped;
		hold->threads.items[kept++] = *thread;
	}
	hold->threads.count = kept;
	return has_news;
}

/* Returns whether all have stopped. */
static bool collect(struct hold *hold, uint64_t deadline_ns)
{
	bool all_stopped;

	while (take_stops(hold, deadline_ns, &all_stopped) && monotonic_ns() < deadline_ns)
		;
	return all_stopped;
}

/*
 * A signal that is ignored still wakes some thread if it is meant for one that is held. So those
 * go last that it would disturb. ptrace can let go only of a thread that has stopped.
 */
static void release_stopped(struct hold *hold)
{
	size_t kept = 0;

	array_for_each(thread, &hold->threads) {
		if (!thread->is_stopped || !transfer_is_short(thread))
			continue;
		if (!hold->mappings.count)
			mappings_list_all(thread->tid, &hold->mappings);
		transfer_resume(hold, thread);
		thread->is_touchy = true;
	}
	for (int is_late = 0; is_late < 2; is_late++)
		array_for_each(thread, &hold->threads)
			if (thread->is_stopped && thread->is_touchy == is_late &&
			    ptrace(PTRACE_DETACH, thread->tid, 0, (long)thread->signal))
				hold_await_stop(thread->tid,
						0); /* killed: its parent waits for this */
	array_for_each(thread, &hold->threads)
		if (!thread->is_stopped)
			hold->threads.items[kept++] = *thread;
	hold->threads.count = kept;
	hold->mappings.count = 0;
}

static bool is_seized(pid_t tid)
{
	return procfs_id(tid, "TracerPid:") == gettid() && !tracee_thread_has_ended(tid);
}

/* A thread that executes a program takes over the first one's id, perhaps between two tries. */
static int seize(struct hold *hold, pid_t tid)
{
	for (int tries = 1; ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD); tries++) {
		const int error = errno;

		if (error == ESRCH || tracee_thread_has_ended(tid))
			return 0;
		if (is_seized(tid))
			break;
		if (tries == 2)
			return -error;
	}
	array_push(&hold->threads, (struct held_thread){ .tid = tid });
	return 0;
}

static int compare_threads(const void *a, const void *b)
{
	return ORDER(((const struct held_thread *)a)->tid, ((const struct held_thread *)b)->tid);
}

/* The first @count threads are sorted. */
static bool is_among(const struct hold *hold, size_t count, pid_t tid)
{
	return count && bsearch(&(struct held_thread){ .tid = tid }, hold->threads.items, count,
				sizeof(struct held_thread), compare_threads);
}

/*
 * A thread that executes a program kills the others, and waits until the seized ones are reaped.
 * Meanwhile it holds a lock that the next seizure waits for, so another thread must reap.
 */
struct reaper {
	pid_list threads;
	sem_t is_done;
};

static void *reap(void *argument)
{
	struct reaper *reaper = argument;

	for (;;) {
		const struct timespec until = timespec_of(monotonic_ns() + REAPER_NAP_NS);

		if (!sem_clockwait(&reaper->is_done, CLOCK_MONOTONIC, &until))
			return NULL;
		array_for_each(tid, &reaper->threads)
			hold_await_stop(*tid, 0);
	}
}

/* Returns how many it has added, or a negative errno. */
static int seize_others(struct hold *hold)
{
	const size_t before = hold->threads.count;
	struct reaper reaper = { 0 };
	pthread_t helper;
	int error;

	array_sort(&hold->threads, compare_threads);
	procfs_list_threads(hold->tracee->pid, &reaper.threads);
	sem_init(&reaper.is_done, 0, 0);
	error = -pthread_create(&helper, NULL, reap, &reaper);
	if (!error) {
		array_for_each(tid, &reaper.threads)
			if (!error && !is_among(hold, before, *tid))
				error = seize(hold, *tid);
		sem_post(&reaper.is_done);
		pthread_join(helper, NULL);
	}
	/* Only now, so that no thread is woken for an ignored signal that a held one cannot take.
	 */
	stop_ask(hold->threads.items + before, hold->threads.count - before);
	sem_destroy(&reaper.is_done);
	array_free(&reaper.threads);
	return error ?: (int)(hold->threads.count - before);
}

/* Or each thread that is let go would take the CPU, and keep the rest waiting. */
static void begin(struct hold *hold, const struct tracee *tracee)
{
	*hold = (struct hold){ .tracee = tracee, .started_ns = monotonic_ns() };
	hold->has_raised_priority =
		sched_getscheduler(0) == SCHED_OTHER &&
		!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
}

static int finish(struct hold *hold, int error)
{
	if (!error && !hold->threads.count)
		error = -ESRCH;
	if (!error)
		error = mappings_list_all(hold->threads.items->tid, &hold->mappings);
	if (error)
		hold_release(hold);
	return error;
}

int hold_all(struct hold *hold, const struct tracee *tracee)
{
	uint64_t patience_ns = FIRST_PATIENCE_NS;
	int added;

	begin(hold, tracee);
	while ((added = seize_others(hold)) > 0) {
		if (collect(hold, monotonic_ns() + patience_ns))
			continue;
		release_stopped(hold);
		if (!collect(hold, monotonic_ns() + LAST_PATIENCE_NS))
			return finish(hold, -ETIMEDOUT);
		hold->started_ns = monotonic_ns();
		patience_ns += patience_ns / 2;
	}
	return finish(hold, added);
}

int hold_one(struct hold *hold, const struct tracee *tracee, pid_t tid)
{
	int error;

	begin(hold, tracee);
	error = seize(hold, tid);
	stop_ask(hold->threads.items, hold->threads.count);
	if (!error && !collect(hold, hold->started_ns + LAST_PATIENCE_NS))
		error = -ETIMEDOUT;
	return finish(hold, error);
}

uint64_t hold_release(struct hold *hold)
{
	const pid_t pid = hold->tracee->pid;
	uint64_t held_ns;

	release_stopped(hold);
	/* It has executed a program, and so changed its id. */
	if (!hold->threads.count && is_seized(pid) && !ptrace(PTRACE_INTERRUPT, pid, 0, 0))
		array_push(&hold->threads, (struct held_thread){ .tid = pid });
	collect(hold, monotonic_ns() + NS_PER_SECOND);
	release_stopped(hold);
	held_ns = monotonic_ns() - hold->started_ns;
	if (hold->has_raised_priority)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	array_free(&hold->threads);
	array_free(&hold->mappings);
	return held_ns;
}

const struct mapping *hold_mapping_at(const struct hold *hold, uint64_t address)
{
	return mappings_find(&hold->mappings, address);
}

/* The bounds of a coroutine's stack or a signal's are not known. */
bool hold_has_stack_room(const struct hold *hold, const struct held_thread *thread, size_t bytes)
{
	uint64_t storage = arch_thread_storage(&thread->state, hold->tracee->memory);
	uint64_t sp = arch_thread_sp(&thread->state);
	const struct mapping *stack = hold_mapping_at(hold, sp);

	return stack && storage &&
	       (stack->is_first_stack ||
		(storage > sp && storage < stack->end && sp - stack->start > bytes));
}

uint64_t hold_signal_mask(const struct held_thread *thread)
{
	uint64_t mask = 0;

	ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(mask), &mask);
	return mask;
}

/* The live part of the stack that @sp is on. That of a coroutine has no known end. */
static size_t bytes_above(const struct hold *hold, uint64_t sp, uint64_t storage)
{
	const struct mapping *stack = hold_mapping_at(hold, sp);

	if (!stack)
		return 0;
	if (storage > sp && storage < stack->end)
		return MIN(storage - sp, STACK_SCAN_BYTES);
	return MIN(stack->end - sp,
		   stack->is_first_stack ? STACK_SCAN_BYTES : FOREIGN_STACK_SCAN_BYTES);
}

/* The frame does not tell which call it was, but a wait for a lock shows in its arguments. */
static bool was_waiting(const struct hold *hold, const struct arch_signal_frame *frame, uint64_t pc)
{
	uint32_t code;

	return frame->result == -EINTR && (uint32_t)frame->second_argument != FUTEX_WAIT_PRIVATE &&
	       tracee_get(hold->tracee, pc - sizeof(code), &code) && arch_ends_with_syscall(code);
}

/* A handler runs with its signal blocked, unless it has asked not to. */
void hold_list_resumptions(const struct hold *hold, const struct held_thread *thread,
			   resumption_list *places)
{
	uint64_t storage = arch_thread_storage(&thread->state, hold->tracee->memory);
	uint64_t sp = arch_thread_sp(&thread->state);

	places->count = 0;
	array_push(places, (struct resumption){ .pc = arch_thread_pc(&thread->state) });
	for (int hop = 0; hop < STACK_HOP_LIMIT && sp; hop++) {
		const uint64_t start = sp & -sizeof(uint64_t);
		size_t count = bytes_above(hold, start, storage) / sizeof(uint64_t);
		uint64_t *words = must_realloc(NULL, count + 1, sizeof(*words));
		struct arch_signal_frame frame = { 0 };

		sp = 0;
		if (!tracee_read(hold->tracee, start, words, count * sizeof(*words)))
			count = 0;
		while (arch_next_signal_frame(words, count, &frame)) {
			array_push(places,
				   (struct resumption){
					   words[frame.pc_index],
					   start + frame.pc_index * sizeof(*words),
					   frame.blocked == hold_signal_mask(thread),
					   was_waiting(hold, &frame, words[frame.pc_index]) });
			if (!sp && frame.sp - start >= count * sizeof(*words))
				sp = frame.sp; /* the handler is on a stack of its own */
		}
		free(words);
	}
}

void hold_redirect(const struct hold *hold, struct held_thread *thread,
		   const struct resumption *place, uint64_t pc)
{
	if (place->slot) {
		tracee_put(hold->tracee, place->slot, &pc);
		return;
	}
	arch_thread_set_pc(&thread->state, pc);
	arch_thread_write(thread->tid, &thread->state);
}
