/* One task's way into the timeline: from the file, through the filter, to the range. */
#pragma once

#include "format/cursor.h"
#include "user/timeline/fold.h"
#include "user/timeline/session.h"

struct track {
	const struct session *session;
	uint32_t task;
	bool clip;
	struct trace_cursor *cursor; /* NULL once it has ended */
	struct filter_task *filter;
	struct fold *fold; /* or NULL */
	bool starved; /* the rest of its events are yet to be written */
	event_array ready;
	size_t taken; /* of those that are ready */
	event_array outer; /* until the range starts: the open frames */
	uint32_t outer_stack_id;
	bool in_range;
	bool cut;
	bool is_read; /* though the filter may have more to pass on */
	uint64_t end_ns;

	/* For the session's focus. */
	size_t depth;
	uint32_t stack_id;
	bool in_focus;
};

#define TRACK_BATCH_LIMIT 512

struct track *track_open(const struct session *session, uint32_t task, size_t chunk,
			 struct trace_prefetcher *prefetcher, bool clip);

/* Replaces the ready events with those that pass, of up to @batch. Returns how far it moved on. */
size_t track_read(struct track *track, size_t batch);

void track_close(struct track *track);

/* Reading may stop after this time: -t needs to see how long the range's last calls go on. */
static inline uint64_t track_horizon_ns(const struct session *session)
{
	uint64_t extra_ns = filter_lookahead_ns(session->filter);

	return session->end_ns > UINT64_MAX - extra_ns ? UINT64_MAX : session->end_ns + extra_ns;
}
