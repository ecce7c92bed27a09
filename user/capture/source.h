/*
 * A source of events beside the pool: BPF programs, perf events. It posts them by thread, and each
 * is merged by time with that thread's calls, ahead of the filter. Ids are those that the recorder
 * sees. All of this happens on the draining thread.
 */
#pragma once

#include "format/event.h"
#include "format/ring.h"

struct roster;

struct source {
	/*
	 * Called in every round: posts all that has happened so far, in any order. Returns whether
	 * events are coming so fast that the next round should follow soon.
	 */
	bool (*poll)(struct source *source, struct roster *roster);

	/* Stops it, before the last poll; then frees it. The trace still takes gaps. Either may be
	 * NULL. */
	void (*stop)(struct source *source);
	void (*destroy)(struct source *source);

	/* Whether it has dropped events, which it will count only at the end. May be NULL. */
	bool (*has_dropped)(struct source *source);

	struct source *next;
};

enum post_kind {
	POST_RAW, /* code, address and payload are a raw event's, and are paired like one */

	/* The code is a function. Its frame lies above the program's, and closes if that goes on.
	 */
	POST_ENTER,
	POST_LEAVE, /* ignored unless it was entered */
	POST_LEAVE_TOP, /* whichever was entered last */
	POST_ABANDON, /* all of them have ended unseen */

	POST_MARK, /* the code is the function of an EVENT_MARK */
	POST_END, /* the thread has ended; the code is its status as from waitpid, or -1 */
};

struct post {
	uint64_t time_ns;
	enum post_kind kind;
	uint32_t code;
	uint64_t address;
	union raw_payload payload;
	bool only_inside; /* an entry or a mark that is left out where no frame is open */
};

/* In a lane_start's process, for the serials that sources make up. */
#define SOURCE_PROCESS (1u << 31)

/* The serial for a thread of which only the ids are known. Any other introduction replaces it. */
#define PLACEHOLDER_PROCESS UINT32_MAX

/*
 * Makes a thread known from @time_ns on. It is harmless for one that has, or later gets, a lane in
 * the pool. Threads of one image share a serial; with LANE_NEW_IMAGE this follows an exec. Raw
 * events need the stack's bounds, and a fork ticket brings the frames of a RAW_FORK.
 */
void source_introduce(struct roster *roster, const struct lane_start *start, uint64_t time_ns);

/* What is known of a thread that has just taken a lane, which is yet to start; or NULL. */
const struct lane_start *source_newcomer(const struct roster *roster, uint32_t tid);

/*
 * Returns false, and drops it, if the thread is not known. @values are events that attach to what
 * the post makes (see format/event.h); they are copied, and need no times. For a
 * RAW_VALUES they are instead the room of its sample.
 */
bool source_post(struct roster *roster, uint32_t tid, const struct post *post,
		 const struct event *values, size_t value_count);
