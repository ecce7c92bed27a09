/* Tallies a thread's events. */
#include "user/capture/budget/meter.h"

#include <math.h>
#include <sys/param.h>

/* A wrapper tells little beside the call that it wraps, so this much of that does not count. */
#define WRAPPED_SHARE 0.9

struct meter *meter_open(meter_list *list, uint32_t pid)
{
	struct meter *meter = must_calloc(1, sizeof(*meter));

	meter->pid = pid;
	array_push(list, meter);
	return meter;
}

void meter_follow(struct meter *meter, const struct lane_start *start)
{
	const bool is_fork = start->fork_ticket && !(start->flags & LANE_NEW_IMAGE);

	meter->is_first = start->pid == start->tid;
	meter->forked_from = is_fork && meter->is_first ? start->parent_pid : 0;
}

void meter_destroy(struct meter *meter)
{
	tally_clear(&meter->tally);
	array_free(&meter->open);
	free(meter);
}

static void pop(struct meter *meter, const struct event *event)
{
	struct metered_frame *frame = &meter->open.items[--meter->open.count];
	struct tally_row *row = tally_row(&meter->tally, frame->function);
	uint64_t duration_ns = event->time_ns - frame->start_ns;

	row->timed_calls += event->kind != EVENT_SUSPEND;
	row->weight_roots +=
		sqrt((double)duration_ns - (double)frame->longest_callee_ns * WRAPPED_SHARE);
	if (meter->open.count)
		frame[-1].longest_callee_ns = MAX(frame[-1].longest_callee_ns, duration_ns);
}

void meter_take(struct meter *meter, const struct event *events, size_t count)
{
	if (count) {
		meter->first_ns = meter->first_ns ?: events->time_ns;
		meter->last_ns = events[count - 1].time_ns;
	}
	for (const struct event *event = events; event < events + count; event++) {
		if (event_pushes(event->kind)) {
			array_push(&meter->open,
				   (struct metered_frame){ event->time_ns, 0, event->value });
			tally_row(&meter->tally, event->value)->calls += event->kind == EVENT_ENTRY;
		} else if (event_pops(event->kind) && meter->open.count) {
			pop(meter, event);
		}
	}
}
