/* Takes snapshots between rounds, and saves them on a thread: no target waits for a disk. */
#include "user/capture/snapshots.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "format/flight.h"
#include "user/base/clock.h"
#include "user/base/message.h"

/* A trigger on a hot function must not fill the disk: it gets so many, then one for each pause. */
#define BURST 32
#define PAUSE_NS (60 * NS_PER_SECOND)
#define WAITING_LIMIT (2 * BURST)

/* A crash that ends the recording needs no snapshot beside the last. */
#define CRASH_DELAY_NS (250 * NS_PER_MS)

#define REASON_BYTES 200

struct wish {
	uint64_t time_ns;
	pid_t crashed; /* or 0 */
	char reason[REASON_BYTES];
	struct trace_snapshot *snapshot; /* once it is taken */
};

struct snapshots {
	struct roster *roster;
	struct destination *destination;
	bool is_ending;

	pthread_mutex_t lock; /* guards all below */
	uint64_t ration_ns; /* the burst is whole again at this time */
	pthread_cond_t news;
	pthread_t saver;
	ARRAY(struct wish) asked;
	ARRAY(struct wish) taken;
	_Atomic size_t asked_count;
	_Atomic uint64_t skipped;
	_Atomic bool skip_said; /* since the user last asked */
	pid_t last_crashed;
	bool has_ended;
};

int snapshots_signal(const struct record_options *options)
{
	const uint32_t *uses = options->filter->signals;

	if (!options->flight_bytes)
		return 0;
	for (int number = SIGUSR2; number >= SIGUSR1; number -= SIGUSR2 - SIGUSR1)
		if (!uses[number] || uses[number] == TRIGGER_SNAPSHOT)
			return number;
	return 0;
}

void snapshots_announce(const struct record_options *options, pid_t front)
{
	int number = snapshots_signal(options);

	if (number)
		say("keeping the latest events in memory; `kill -%s %d` writes a snapshot",
		    sigabbrev_np(number), front);
	else if (options->flight_bytes)
		say("keeping the latest events in memory; --signal SIG@snapshot would let a signal "
		    "write them");
}

static void *save_all(void *context)
{
	struct snapshots *snapshots = context;

	pthread_mutex_lock(&snapshots->lock);
	while (snapshots->taken.count || !snapshots->has_ended) {
		struct wish wish;

		if (!snapshots->taken.count) {
			pthread_cond_wait(&snapshots->news, &snapshots->lock);
			continue;
		}
		wish = snapshots->taken.items[0];
		memmove(snapshots->taken.items, snapshots->taken.items + 1,
			--snapshots->taken.count * sizeof(wish));
		pthread_mutex_unlock(&snapshots->lock);
		destination_save(snapshots->destination, wish.snapshot, wish.reason, false);
		trace_snapshot_free(wish.snapshot);
		pthread_mutex_lock(&snapshots->lock);
	}
	pthread_mutex_unlock(&snapshots->lock);
	return NULL;
}

struct snapshots *snapshots_create(struct roster *roster, struct destination *destination)
{
	struct snapshots *snapshots = must_calloc(1, sizeof(*snapshots));

	*snapshots = (struct snapshots){ roster, .destination = destination };
	pthread_mutex_init(&snapshots->lock, NULL);
	pthread_cond_init(&snapshots->news, NULL);
	roster->round->snapshots = snapshots;
	if (roster->filter)
		filter_on_snapshot(roster->filter, snapshots_request, snapshots);
	return snapshots;
}

static void skip(struct snapshots *snapshots, const char *reason, const char *cause)
{
	snapshots->skipped++;
	if (!snapshots->skip_said)
		say("no snapshot is taken %s: %s", reason, cause);
	snapshots->skip_said = true;
}

static void ask(struct snapshots *snapshots, struct wish wish, const char *reason, bool is_rationed)
{
	uint64_t ration_ns;

	pthread_mutex_lock(&snapshots->lock);
	ration_ns = MAX(snapshots->ration_ns, wish.time_ns) + PAUSE_NS;
	if (is_rationed && ration_ns - wish.time_ns > BURST * PAUSE_NS) {
		skip(snapshots, reason, "after 32 in a row, the program gets one a minute");
	} else if (snapshots->asked.count + snapshots->taken.count >= WAITING_LIMIT) {
		skip(snapshots, reason, "too many are still to be written");
	} else {
		snprintf(wish.reason, sizeof(wish.reason), "%s", reason);
		array_push(&snapshots->asked, wish);
		snapshots->asked_count = snapshots->asked.count;
		snapshots->ration_ns = is_rationed ? ration_ns : snapshots->ration_ns;
		trace_flight_hold(snapshots->roster->writer);
	}
	pthread_mutex_unlock(&snapshots->lock);
}

void snapshots_request(void *snapshots, uint64_t time_ns, const char *reason)
{
	if (snapshots)
		ask(snapshots, (struct wish){ .time_ns = time_ns }, reason, true);
}

void snapshots_demand(struct snapshots *snapshots, uint64_t time_ns, const char *reason)
{
	snapshots->skip_said = false;
	ask(snapshots, (struct wish){ .time_ns = time_ns }, reason, false);
}

void snapshots_note_end(struct snapshots *snapshots, pid_t pid, int wait_status)
{
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGILL,	 SIGFPE, SIGABRT,
				       SIGTRAP, SIGSYS, SIGKILL, SIGXCPU };

	if (!snapshots || wait_status < 0 || !WIFSIGNALED(wait_status) ||
	    pid == snapshots->last_crashed)
		return;
	for (size_t at = 0; at < COUNT_OF(crashes); at++) {
		char reason[REASON_BYTES];

		if (WTERMSIG(wait_status) != crashes[at])
			continue;
		snapshots->last_crashed = pid;
		snprintf(reason, sizeof(reason), "when process %d died of SIG%s", pid,
			 sigabbrev_np(crashes[at]));
		ask(snapshots, (struct wish){ monotonic_ns(), .crashed = pid }, reason, true);
	}
}

static bool is_due(const struct snapshots *snapshots, const struct wish *wish)
{
	uint64_t now_ns = snapshots->roster->round->span.end_ns;

	if (snapshots->is_ending)
		return !wish->crashed;
	if (wish->time_ns > MIN(now_ns, snapshots->roster->roll_call_ns))
		return false;
	if (!wish->crashed || now_ns - wish->time_ns >= CRASH_DELAY_NS)
		return true;
	array_for_each(lane, &snapshots->roster->lanes)
		if ((*lane)->start.pid != (uint32_t)wish->crashed && !(*lane)->dead)
			return true;
	return false;
}

static void take(struct snapshots *snapshots, struct wish *wish)
{
	struct trace_writer *writer = snapshots->roster->writer;
	const struct other_tasks *others = snapshots->roster->other_tasks;
	uint64_t end_ns = wish->crashed ? snapshots->roster->round->span.end_ns : wish->time_ns;

	if (!trace_flight_is_burdened(writer))
		wish->snapshot = trace_snapshot_take(writer, end_ns, wish->reason);
	if (!wish->snapshot) {
		skip(snapshots, wish->reason, "earlier ones are still being written");
		return;
	}
	if (others)
		others->add_gaps(others->context, wish->snapshot);
	array_push(&snapshots->taken, *wish);
	if (!snapshots->saver && pthread_create(&snapshots->saver, NULL, save_all, snapshots))
		snapshots->saver = 0; /* then they are saved at the end */
	pthread_cond_signal(&snapshots->news);
}

bool snapshots_are_asked_for(const struct snapshots *snapshots)
{
	return snapshots && snapshots->asked_count;
}

/* Only this thread takes requests out. Flushing may let a trigger add one. */
void snapshots_serve(struct snapshots *snapshots)
{
	bool any_is_due = false;
	size_t kept = 0;

	if (!snapshots_are_asked_for(snapshots))
		return;
	pthread_mutex_lock(&snapshots->lock);
	array_for_each(wish, &snapshots->asked)
		any_is_due |= is_due(snapshots, wish);
	pthread_mutex_unlock(&snapshots->lock);
	if (!any_is_due)
		return;
	array_for_each(lane, &snapshots->roster->lanes)
		if ((*lane)->task)
			task_restate((*lane)->task, snapshots->roster->round->span.end_ns);
	if (snapshots->roster->other_tasks)
		snapshots->roster->other_tasks->restate(snapshots->roster->other_tasks->context);

	pthread_mutex_lock(&snapshots->lock);
	array_for_each(wish, &snapshots->asked) {
		if (is_due(snapshots, wish))
			take(snapshots, wish);
		else
			snapshots->asked.items[kept++] = *wish;
	}
	snapshots->asked_count = snapshots->asked.count = kept;
	if (!kept && !snapshots->is_ending)
		trace_flight_let_go(snapshots->roster->writer);
	pthread_mutex_unlock(&snapshots->lock);
}

void snapshots_prepare_last(struct snapshots *snapshots)
{
	if (!snapshots)
		return;
	snapshots->is_ending = true;
	trace_flight_hold(snapshots->roster->writer);
}

void snapshots_finish(struct snapshots *snapshots)
{
	struct trace_snapshot *last;
	const char *reason;

	if (!snapshots)
		return;
	snapshots_serve(snapshots);
	pthread_mutex_lock(&snapshots->lock);
	snapshots->has_ended = true;
	pthread_cond_signal(&snapshots->news);
	pthread_mutex_unlock(&snapshots->lock);
	if (snapshots->saver)
		pthread_join(snapshots->saver, NULL);
	save_all(snapshots);

	reason = snapshots->asked.count ? snapshots->asked.items->reason : "at the end";
	last = trace_snapshot_take(snapshots->roster->writer, monotonic_ns(), reason);
	if (!last)
		die_of_no_memory();
	destination_save(snapshots->destination, last, reason, true);
	trace_snapshot_free(last);
	if (snapshots->skipped > 1)
		say("%" PRIu64 " snapshots were asked for and not taken", snapshots->skipped);
	snapshots->roster->round->snapshots = NULL;
	array_free(&snapshots->asked);
	array_free(&snapshots->taken);
	free(snapshots);
}
