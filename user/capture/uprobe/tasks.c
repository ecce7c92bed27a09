/* Follows threads and processes from the kernel's news, and makes them known to the roster. */
#include <string.h>
#include <utlist.h>

#include "user/capture/procfs.h"
#include "user/capture/uprobe/state.h"

struct followed_process *process_find(const struct uprobe_engine *engine, uint32_t pid)
{
	struct followed_process *process;

	HASH_FIND(hh, engine->processes, &pid, sizeof(pid), process);
	return process;
}

struct followed_thread *thread_find(const struct uprobe_engine *engine, uint32_t tid)
{
	struct followed_thread *thread;

	HASH_FIND(hh, engine->threads, &tid, sizeof(tid), thread);
	return thread;
}

static void thread_remove(struct uprobe_engine *engine, struct followed_thread *thread)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list */
	DL_DELETE(thread->process->threads, thread);
	HASH_DEL(engine->threads, thread);
	free(thread);
}

void process_remove(struct uprobe_engine *engine, struct followed_process *process)
{
	struct followed_thread *thread, *next;

	DL_FOREACH_SAFE(process->threads, thread, next)
	thread_remove(engine, thread);
	newcomer_leave(engine, process);
	modules_release(engine, process);
	hash_destroy(process->goroutines, free);
	HASH_DEL(engine->processes, process);
	free(process);
}

struct followed_process *process_add(struct uprobe_engine *engine, uint32_t pid,
				     uint32_t parent_pid)
{
	struct followed_process *process = must_calloc(1, sizeof(*process));
	struct followed_process *old = process_find(engine, pid);

	if (old)
		process_remove(engine, old);
	process->pid = pid;
	process->parent_pid = parent_pid;
	process->serial = SOURCE_PROCESS | ++engine->last_serial;
	HASH_ADD(hh, engine->processes, pid, sizeof(pid), process);
	return process;
}

void process_mark_stale(struct uprobe_engine *engine, struct followed_process *process,
			uint32_t tid)
{
	if (!process->stale_tid && !process->is_held)
		array_push(&engine->stale_pids, process->pid);
	process->stale_tid = tid;
}

/* @start has all but its process. */
static struct followed_thread *thread_add(struct uprobe_engine *engine,
					  struct followed_process *process, struct lane_start start,
					  const char *name, uint64_t time_ns)
{
	struct followed_thread *thread = must_calloc(1, sizeof(*thread));
	struct followed_thread *old = thread_find(engine, start.tid);

	if (old)
		thread_remove(engine, old);
	*thread = (struct followed_thread){ .tid = start.tid,
					    .process = process,
					    .stack_low = start.stack_low,
					    .stack_high = start.stack_high };
	DL_APPEND(process->threads, thread);
	HASH_ADD(hh, engine->threads, tid, sizeof(thread->tid), thread);
	start.process = process->serial;
	start.pid = process->pid;
	start.parent_pid = process->parent_pid;
	memcpy(start.name, name, strnlen(name, sizeof(start.name) - 1));
	source_introduce(engine->roster, &start, time_ns);
	return thread;
}

struct followed_thread *thread_meet(struct uprobe_engine *engine, struct followed_process *process,
				    uint32_t tid, uint64_t sp, uint64_t time_ns)
{
	char *name = procfs_line("", "/proc/%u/comm", tid);
	struct lane_start start = { .tid = tid };
	struct followed_thread *thread;

	mappings_find_stack((pid_t)process->pid, tid == process->pid ? 0 : sp, &start.stack_low,
			    &start.stack_high);
	thread = thread_add(engine, process, start, name ?: "", time_ns);
	free(name);
	return thread;
}

void thread_post(struct uprobe_engine *engine, const struct followed_thread *thread,
		 const struct post *post)
{
	source_post(engine->roster, thread->tid, post, NULL, 0);
}

void thread_note_loss(struct uprobe_engine *engine, struct followed_thread *thread, uint32_t count,
		      uint64_t time_ns)
{
	memset(thread->jumps, 0, sizeof(thread->jumps));
	thread_post(engine, thread,
		    &(struct post){
			    .time_ns = time_ns, .code = raw_code(RAW_LOST, 0), .address = count });
}

static void take_clone(struct uprobe_engine *engine, struct followed_process *process,
		       const struct followed_thread *parent, const struct uprobe_news *news)
{
	struct lane_start start = { .tid = news->new_tid,
				    .stack_low = news->stack_low,
				    .stack_high = news->stack_high };
	struct followed_process *home = process;
	uint64_t end;

	if (!start.stack_high && parent) {
		start.stack_low = parent->stack_low;
		start.stack_high = parent->stack_high;
	} else if (!start.stack_high) {
		mappings_find_stack((pid_t)process->pid, 0, &start.stack_low, &start.stack_high);
	} else if (!start.stack_low) {
		start.stack_low = start.stack_high;
		mappings_find_stack((pid_t)process->pid, start.stack_high - 1, &start.stack_low,
				    &end);
	}
	if (news->new_pid != process->pid) {
		home = process_add(engine, news->new_pid, process->pid);
		home->is_held = process->is_held;
		home->is_fork = true;
		home->bequest_ns = process->bequest_ns;
		home->born_ns = home->is_held ? 0 : news->record.time_ns;
		process_mark_stale(engine, home, home->pid);
		if (!home->is_held && process->has_probes)
			catalog_add_gap(engine->catalog, "a child ran without probes after its "
							 "fork: its first calls may be missing");
	}
	if (home != process && home->is_held && parent) {
		start.fork_ticket = home->serial & RAW_VALUE_MASK;
		thread_post(engine, parent,
			    &(struct post){ .time_ns = news->record.time_ns,
					    .code = raw_code(RAW_FORK, start.fork_ticket) });
	}
	thread_add(engine, home, start, news->name, news->record.time_ns + 1);
}

static void take_exec(struct uprobe_engine *engine, const struct followed_process *old,
		      const struct uprobe_news *news)
{
	struct lane_start start = { .tid = old->pid, .flags = LANE_NEW_IMAGE };
	bool is_held = old->is_held;
	struct followed_process *process = process_add(engine, old->pid, old->parent_pid);

	process->is_held = is_held;
	process->born_ns = is_held ? 0 : news->record.time_ns;
	process_mark_stale(engine, process, process->pid);
	mappings_find_stack((pid_t)process->pid, 0, &start.stack_low, &start.stack_high);
	thread_add(engine, process, start, news->name, news->record.time_ns);
	if (!is_held)
		catalog_add_gap(engine->catalog, "a program ran without probes after it was "
						 "executed: its first calls may be missing");
}

static void post_end(struct uprobe_engine *engine, const struct followed_thread *thread,
		     const struct uprobe_news *news)
{
	thread_post(engine, thread,
		    &(struct post){ .time_ns = news->record.time_ns,
				    .kind = POST_END,
				    .code = (uint32_t)news->wait_status });
}

/* libweft.so tells the roster all this itself. It does not wait for a child's probes. */
static void take_news_beside_patches(struct uprobe_engine *engine, struct followed_process *process,
				     struct followed_thread *thread, const struct uprobe_news *news)
{
	struct followed_process *child;

	if (news->record.kind == RECORD_EXEC || news->record.kind == RECORD_PROCESS_END)
		process_remove(engine, process);
	else if (news->record.kind == RECORD_THREAD_END && thread)
		thread_remove(engine, thread);
	if (news->record.kind != RECORD_CLONE || news->new_pid == process->pid)
		return;
	child = process_add(engine, news->new_pid, process->pid);
	array_for_each(plan, &process->fill_ins)
		array_push(&child->fill_ins, *plan);
	process_mark_stale(engine, child, child->pid);
	catalog_add_gap(engine->catalog,
			"functions that cannot be patched got their uprobes a moment after a fork: "
			"the child's first calls of them may be missing");
}

void tasks_take_news(struct uprobe_engine *engine, const struct uprobe_news *news)
{
	const struct uprobe_record *record = &news->record;
	struct followed_process *process = process_find(engine, record->pid);
	struct followed_thread *thread = thread_find(engine, record->tid);
	struct post rename = { .time_ns = record->time_ns, .code = raw_code(RAW_NAME, 0) };

	if (!process)
		return;
	if (record->lost && !thread)
		thread = thread_meet(engine, process, record->tid, 0, record->time_ns);
	if (record->lost)
		thread_note_loss(engine, thread, record->lost, record->time_ns);

	if (record->kind == RECORD_THREAD_END && record->tid == record->pid && news->ends_alone &&
	    process->has_probes && !engine->linker.has_multi)
		catalog_add_gap(engine->catalog,
				"process %u lost its probes when its first thread ended, as it "
				"does on this kernel",
				process->pid);
	if (engine->fill_in) {
		take_news_beside_patches(engine, process, thread, news);
	} else if (record->kind == RECORD_CLONE) {
		take_clone(engine, process, thread, news);
	} else if (record->kind == RECORD_EXEC) {
		take_exec(engine, process, news);
	} else if (record->kind == RECORD_PROCESS_END) {
		DL_FOREACH(process->threads, thread)
		post_end(engine, thread, news);
		newcomer_end(engine, process);
		process_remove(engine, process);
	} else if (thread && record->kind == RECORD_THREAD_END) {
		post_end(engine, thread, news);
		thread_remove(engine, thread);
	} else if (thread) {
		memcpy(rename.payload.name, news->name, sizeof(rename.payload.name));
		thread_post(engine, thread, &rename);
	}
}
