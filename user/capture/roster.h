/* The lanes of a recording, from their threads' first events to their ends. One thread only. */
#pragma once

#include <sys/types.h>

#include "format/flight.h"
#include "user/capture/lane.h"

/* Tasks that have no lanes, as sampled ones. Their owner also flushes and settles the file. */
struct other_tasks {
	void (*restate)(void *context); /* each, for a snapshot */
	void (*add_gaps)(void *context, struct trace_snapshot *snapshot); /* as they stand now */
	void *context;
};

struct roster {
	struct lane_round *round;
	struct trace_writer *writer;
	struct filter *filter;
	int pid_namespace; /* open, if the targets are in another than the recorder; else 0 */
	meter_list *meters; /* NULL without a budget */
	ARRAY(struct lane *) lanes;
	struct process *processes;
	struct inbox *inboxes;

	/* Tasks that ended inside calls. The news of what killed their process may yet come. */
	ARRAY(struct task *) cut_short;
	size_t task_count;
	uint64_t roll_call_ns; /* when the latest began */
	const struct other_tasks *other_tasks; /* or NULL */
};

/* Takes in the lanes that targets have announced. */
void roster_adopt(struct roster *roster);

/* Starts a lane that waits for that, unless it is not needed. Earlier events must have been read.
 */
bool roster_start(struct roster *roster, struct lane *lane);

/* Looks, now and then, whether quiet lanes' threads still exist. Call before a round. */
void roster_check_threads(struct roster *roster, uint64_t now_ns);
void roster_check_thread(struct lane *lane, uint64_t now_ns); /* at once */

/* Looks before a round, so that no thread runs on in a snapshot that ends after it did. */
void roster_call_roll(struct roster *roster);

/* A child of the recorder's has been reaped. */
void roster_process_ended(struct roster *roster, pid_t pid, int wait_status, uint64_t now_ns);

/* Ends the lanes that were dead before the round that has just been read. */
void roster_sweep(struct roster *roster);

/* Brings the file up to that round's end. */
void roster_flush(struct roster *roster);

/* Ends all. Threads that are not known to be dead are left in @state. */
void roster_finish(struct roster *roster, enum trace_task_state state);
