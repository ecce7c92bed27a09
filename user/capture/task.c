/* A thread as the trace knows it. */
#include "user/capture/task.h"

#include <string.h>
#include <sys/wait.h>

static void write_events(void *context, const struct event *events, size_t count)
{
	struct task *task = context;

	trace_stream_append(task->stream, events, count);
	task->unflushed = true;
}

struct task *task_create(struct trace_writer *writer, struct filter *filter,
			 const struct lane_start *start, uint64_t time_ns)
{
	struct task *task = must_calloc(1, sizeof(*task));

	memcpy(task->name, start->name, TASK_NAME_BYTES);
	task->about = (struct trace_task){
		.name = task->name,
		.start_ns = time_ns,
		.pid = start->pid,
		.tid = start->tid,
		.parent_pid = start->parent_pid,
	};
	task->writer = writer;
	task->number = trace_writer_add_task(writer, &task->about);
	task->stream = trace_stream_open(writer, task->number);
	if (filter)
		task_add_filter(task, filter);
	return task;
}

void task_add_filter(struct task *task, struct filter *filter)
{
	task->filter = filter_task_create(filter, write_events, task);
	filter_task_set_process(task->filter, task->about.pid);
}

static void judge_events(void *filter, const struct event *events, size_t count)
{
	filter_task_run(filter, events, count);
}

void task_append(void *context, const struct batch *batch)
{
	struct task *task = context;

	if (task->meter)
		meter_take(task->meter, batch->events, batch->count);
	if (task->filter) {
		batch_weave(batch, task->last_ns, judge_events, task->filter);
	} else {
		trace_stream_append_batch(task->stream, batch);
		task->unflushed = true;
	}
	if (batch->count)
		task->last_ns = batch->events[batch->count - 1].time_ns;
}

void task_rename(struct task *task, const char *name)
{
	if (!*name || !strncmp(task->name, name, TASK_NAME_BYTES))
		return;
	strncpy(task->name, name, TASK_NAME_BYTES);
	trace_writer_update_task(task->writer, task->number, &task->about);
}

void task_flush(struct task *task, uint64_t now_ns)
{
	if (task->filter)
		filter_task_advance(task->filter, now_ns);
	if (task->unflushed)
		trace_stream_flush(task->stream);
	task->unflushed = false;
}

void task_restate(struct task *task, uint64_t now_ns)
{
	if (task->filter)
		filter_task_advance(task->filter, now_ns);
	trace_stream_restate(task->stream);
}

void task_close(struct task *task, uint64_t end_ns)
{
	if (task->filter) {
		filter_task_end(task->filter, end_ns);
		filter_task_finish(task->filter);
	}
	if (task->meter)
		task->meter->is_closed = true;
	trace_stream_close(task->stream);
}

void task_set_end(struct task *task, enum trace_task_state state, int wait_status, uint64_t end_ns)
{
	task->about.state = state;
	task->about.end_ns = end_ns;
	if (wait_status >= 0 && WIFSIGNALED(wait_status)) {
		task->about.state = TASK_KILLED;
		task->about.status = WTERMSIG(wait_status);
	} else if (wait_status >= 0) {
		task->about.status = WEXITSTATUS(wait_status);
	}
	trace_writer_update_task(task->writer, task->number, &task->about);
}
