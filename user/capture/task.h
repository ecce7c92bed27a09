/* A thread as the trace knows it: its events go through the filter into its stream. */
#pragma once

#include "format/ring.h"
#include "format/writer.h"
#include "user/capture/budget/meter.h"
#include "user/filter/filter.h"

struct task {
	struct trace_writer *writer;
	struct trace_stream *stream;
	struct filter_task *filter; /* NULL if everything is kept */
	struct meter *meter; /* NULL without a budget */
	struct trace_task about;
	uint64_t last_ns; /* of its last event */
	uint32_t number;
	bool unflushed;
	char name[TASK_NAME_BYTES + 1];
};

struct task *task_create(struct trace_writer *writer, struct filter *filter,
			 const struct lane_start *start, uint64_t time_ns);

/* For one that has none. */
void task_add_filter(struct task *task, struct filter *filter);

/* A batch_sink_fn for a task. */
void task_append(void *task, const struct batch *batch);

/* Reads at most TASK_NAME_BYTES. */
void task_rename(struct task *task, const char *name);

/* Brings the file up to @now_ns. */
void task_flush(struct task *task, uint64_t now_ns);

/* The same, and has a chunk list its open frames even if nothing has happened. */
void task_restate(struct task *task, uint64_t now_ns);

/* Ends its events. It can then be told its end, more than once, and freed. */
void task_close(struct task *task, uint64_t end_ns);

/* @wait_status is as from waitpid, or -1 if it is not known. */
void task_set_end(struct task *task, enum trace_task_state state, int wait_status, uint64_t end_ns);
