/* The one loop that reads a trace: the wanted tasks, filtered, cut to the range, and merged. */
#pragma once

#include "user/timeline/session.h"

struct timeline_options {
	/* Merge the tasks by time. Otherwise each is read whole in turn, which is faster, but
	 * cannot follow a growing trace. */
	bool merged;
	/*
	 * Frames that are open where the range starts are pushed first. They become calls that
	 * start there if this is set; otherwise they are EVENT_INHERIT, at their true times.
	 */
	bool clip;
	bool without_values; /* they may be left out */
	bool reads_ahead; /* for a call walk whose visitor has much to do: see scout.h */
	bool fold; /* leave repeats out: see fold.h */
	bool fold_ignores_arguments;
	/* Called now and then, also while the filter passes nothing. False stops the reading. */
	bool (*tick)(void *context, double fraction_done);
	/* Called before it waits for a growing trace. False stops the reading. */
	bool (*idle)(void *context);
	void *context;
};

/* Events of one task, which last until the next call. With none, it marks the task's end. */
struct timeline_run {
	uint32_t task;
	const struct event *events;
	size_t count;
	uint64_t end_ns; /* frames that are left open last until then */
	bool cut; /* it is the range that ended, rather than the task */
};

struct timeline;

struct timeline *timeline_open(struct session *session, const struct timeline_options *options);
bool timeline_next(struct timeline *timeline, struct timeline_run *run);
void timeline_close(struct timeline *timeline);
