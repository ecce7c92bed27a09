/* The walk of the formats that list every call: its start and its end, marks, and their values. */
#pragma once

#include "format/bytes.h"
#include "user/output/dump/dump.h"
#include "user/output/values.h"
#include "user/timeline/calls.h"

#define SPAN_ROLES (SHAPE_CALL_SITE + 1)

struct span_walk {
	struct dump *dump;
	struct call_walk calls;
	struct call_run run;
	const struct event *unseen; /* the run's next push is this or a later event */
	bool has_events;
	struct bytes texts[SPAN_ROLES]; /* of span_format_values() */
	struct value_texts shown;
	struct value_memo *memo;
};

/* A format's state starts with its struct span_walk, so the context of its visitor is both. */
void span_walk_open(struct span_walk *walk, struct dump *dump, struct timeline_options order);
bool span_walk_next(struct span_walk *walk);
void span_walk_close(struct span_walk *walk, void (*abandoned)(void *context, const struct call *));

/* The event of the push that is being visited. To be asked once for each. */
static inline const struct event *span_push_event(struct span_walk *walk)
{
	while (!event_pushes(walk->unseen->kind))
		walk->unseen++;
	return walk->unseen++;
}

static inline const struct trace_task *span_task(const struct span_walk *walk)
{
	return &walk->dump->session->catalog->tasks[walk->run.stack->task];
}

static inline bool span_has_values(const struct span_walk *walk, const struct event *owner)
{
	return owner + 1 < walk->run.events + walk->run.count && owner[1].kind == EVENT_VALUES;
}

/* As event_remark(), and for calls that the range or the task's end cuts. */
static inline const char *span_remark(const struct span_walk *walk, const struct event *event)
{
	if (walk->run.closing)
		return walk->run.cut ? "cut" : "unfinished";
	if (event->kind == EVENT_ENTRY && event->time_ns == walk->dump->session->start_ns)
		return "cut";
	return event_remark(event->kind);
}

/* The roles of values that are shown, and what the formats call them. */
extern const char *const span_role_names[SPAN_ROLES];

/* Whether the options let values of @role be shown. */
bool span_shows(const struct span_walk *walk, enum shape_role role);

void span_format_sets(struct span_walk *walk, const struct event *first);

/* Formats the values of @owner, and returns whether it has any. */
static inline bool span_format_values(struct span_walk *walk, const struct event *owner)
{
	if (!span_has_values(walk, owner))
		return false;
	span_format_sets(walk, owner + 1);
	return true;
}

/* Those of them that have @role; or NULL if none is to be shown. */
static inline const char *span_values(const struct span_walk *walk, enum shape_role role)
{
	return walk->texts[role].size ? (const char *)walk->texts[role].data : NULL;
}

#define SPAN_COUNTER_LIMIT 8

struct span_counter {
	const struct value_field *field;
	double value;
};

/* The numbers of a mark of read= or of a watch point, which make curves. Returns how many. */
size_t span_counters(const struct span_walk *walk, const struct event *mark,
		     struct span_counter counters[SPAN_COUNTER_LIMIT]);

/* Whether the counters of @mark are those of the process, rather than of the thread. */
bool span_counters_are_shared(const struct span_walk *walk, const struct event *mark);
