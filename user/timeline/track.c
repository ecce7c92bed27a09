/* Reads one task, filters it, and cuts it to the range. The filter sees calls uncut. */
#include "user/timeline/track.h"

#include <sys/param.h>

#include "user/base/message.h"

static void append(void *context, const struct event *events, size_t count)
{
	array_append((event_array *)context, events, count);
}

struct track *track_open(const struct session *session, uint32_t task, size_t chunk,
			 struct trace_prefetcher *prefetcher, bool clip)
{
	struct track *track = must_calloc(1, sizeof(*track));

	track->session = session;
	track->task = task;
	track->clip = clip;
	track->in_range = !session->start_ns;
	track->cursor = trace_cursor_open(session->reader, chunk, prefetcher);
	if (!track->cursor)
		die_of_no_memory();
	if (session->filter) {
		track->filter = filter_task_create(session->filter, append, &track->ready);
		filter_task_set_process(track->filter, session->catalog->tasks[task].pid);
		filter_task_pace(track->filter);
	}
	return track;
}

static void stop_reading(struct track *track)
{
	if (track->filter)
		filter_task_finish(track->filter);
	if (track->cursor)
		trace_cursor_close(track->cursor);
	track->filter = NULL;
	track->cursor = NULL;
}

/* Puts the frames that are open at the start of the range in front of its first events. */
static void enter_range(struct track *track, size_t first)
{
	const uint64_t start_ns = track->session->start_ns;
	event_array *outer = &track->outer;

	array_for_each(push, outer) {
		if (track->clip)
			push->time_ns = start_ns - track->session->continues;
		if (!track->clip || track->session->continues)
			push->kind = EVENT_INHERIT;
		else if (push->kind == EVENT_RESUME)
			push->kind = EVENT_ENTRY;
	}
	if (track->outer_stack_id)
		array_push(outer, (struct event){ start_ns, EVENT_STACK, track->outer_stack_id });
	append(outer, track->ready.items + first, track->ready.count - first);
	array_free(&track->ready);
	track->ready = *outer;
	*outer = (event_array){ 0 };
	track->in_range = true;
}

static void skip_to_range(struct track *track)
{
	const uint64_t start_ns = track->session->start_ns;
	size_t first = 0;

	for (; first < track->ready.count && track->ready.items[first].time_ns < start_ns;
	     first++) {
		const struct event *event = &track->ready.items[first];

		if (event_pushes(event->kind))
			array_push(&track->outer, *event);
		else if (event_pops(event->kind))
			track->outer.count--;
		else if (event->kind == EVENT_STACK)
			track->outer_stack_id = event->value;
	}
	if (first < track->ready.count || (!track->cursor && track->end_ns >= start_ns))
		enter_range(track, first);
	else
		track->ready.count = 0;
}

/* An owner and its values always lie in one run. */
static void read_rest_of_values(struct track *track)
{
	struct event events[TRACK_BATCH_LIMIT];

	while (trace_cursor_has_more_values(track->cursor)) {
		size_t count = trace_cursor_read(track->cursor, events, TRACK_BATCH_LIMIT);

		if (track->filter)
			filter_task_run(track->filter, events, count);
		else
			append(&track->ready, events, count);
	}
}

static bool may_grow(const struct track *track)
{
	const struct session *session = track->session;
	const uint32_t task = track->task;

	return session->growing && session->catalog->settled_ns <= track_horizon_ns(session) &&
	       !(session->catalog->extents[task].complete && session->catalog->tasks[task].end_ns);
}

static size_t read_batch(struct track *track, size_t batch)
{
	const uint64_t range_end_ns = track->session->end_ns;
	struct event unfiltered[TRACK_BATCH_LIMIT], *events = unfiltered;
	struct skim_rule unwanted = { 0 };
	struct cursor_step step;

	if (track->filter) {
		unwanted = filter_task_unwanted(track->filter);
	} else {
		array_reserve(&track->ready, batch);
		events = track->ready.items;
	}
	step = trace_cursor_skim(track->cursor, &unwanted, events, batch);
	if (track->filter)
		filter_task_run(track->filter, events, step.stored);
	else
		track->ready.count = step.stored;

	track->starved = !step.passed && may_grow(track);
	if (track->starved && track->filter)
		filter_task_advance(track->filter, track->session->catalog->settled_ns);
	track->is_read =
		step.passed ? step.last_ns > track_horizon_ns(track->session) : !track->starved;
	read_rest_of_values(track);
	if (track->is_read) {
		uint64_t end_ns = trace_cursor_end_ns(track->cursor);

		track->cut = end_ns > range_end_ns &&
			     range_end_ns < track->session->catalog->window.end_ns;
		track->end_ns = MIN(end_ns, range_end_ns);
		if (track->filter)
			filter_task_end(track->filter, end_ns);
	}
	return step.passed;
}

static bool is_focus(const struct track *track, const struct event *push)
{
	const struct outer_call *focus = track->session->focus;

	if (push->value != focus->function)
		return false;
	if (push->kind == EVENT_RESUME && focus->was_suspended)
		return track->stack_id == focus->stack_id && push->time_ns >= focus->start_ns;
	return push->time_ns == focus->start_ns;
}

/* Other calls may share the focus's first and last moment, or run while it is suspended. */
static void narrow_to_focus(struct track *track)
{
	size_t kept = 0;

	array_for_each(event, &track->ready) {
		if (event->kind == EVENT_STACK)
			track->stack_id = event->value;
		if (!track->depth && !event_is_attached(event->kind))
			track->in_focus = event_pushes(event->kind) && is_focus(track, event);
		track->depth += event_pushes(event->kind) - event_pops(event->kind);
		if (track->in_focus || event->kind == EVENT_STACK)
			track->ready.items[kept++] = *event;
	}
	track->ready.count = kept;
}

size_t track_read(struct track *track, size_t batch)
{
	event_array *ready = &track->ready;
	size_t count = 0;

	track->taken = ready->count = 0;
	if (!track->filter || !filter_task_pass_on(track->filter)) {
		if (track->is_read)
			stop_reading(track);
		else
			count = read_batch(track, batch);
	}
	if (track->session->focus)
		narrow_to_focus(track);
	if (!track->in_range)
		skip_to_range(track);
	while (ready->count && ready->items[ready->count - 1].time_ns > track->session->end_ns)
		ready->count--;
	if (track->fold)
		fold_run(track->fold, ready, !track->cursor || track->starved);
	return count;
}

void track_close(struct track *track)
{
	if (!track)
		return;
	stop_reading(track);
	fold_destroy(track->fold);
	array_free(&track->ready);
	array_free(&track->outer);
	free(track);
}
