/* The one filter machine. It takes a task's events and gives those to keep, recording or reading.
 */
#pragma once

#include <stddef.h>

#include "format/event.h"
#include "format/trace.h"
#include "user/base/memory.h"
#include "user/filter/pattern.h"

struct filter_rule {
	struct pattern *pattern;
	bool hide; /* -N rather than -F */
};

struct filter_options {
	ARRAY(struct filter_rule) rules;
	uint32_t max_depth; /* -D; 0 for no limit */
	uint64_t min_duration_ns; /* -t */
	bool no_libcall; /* when reading */
};

typedef void event_sink_fn(void *context, const struct event *events, size_t count);

struct filter;
struct filter_task;

/* Returns NULL if the options keep everything. They must outlive the filter. */
struct filter *filter_create(const struct filter_options *options);
void filter_destroy(struct filter *filter);

/*
 * Every function is added before an event names it, in order of number and by one thread at a
 * time. Tasks may be running on other threads meanwhile.
 */
void filter_add_function(struct filter *filter, const struct trace_function *function,
			 const char *module_path);

struct filter_task *filter_task_create(struct filter *filter, event_sink_fn *sink, void *context);
void filter_task_run(struct filter_task *task, const struct event *events, size_t count);

/* No event before @now_ns is to come: passes on the open calls that have lasted long enough. */
void filter_task_advance(struct filter_task *task, uint64_t now_ns);

/* Passes on the calls that are still open, however short, and frees the task. */
void filter_task_finish(struct filter_task *task);
