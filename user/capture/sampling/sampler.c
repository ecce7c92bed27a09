/* Keeps the sampled threads and processes up with the feed, and gives each sample to its thread. */
#include "user/capture/sampling/sampler.h"

#include <string.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/hash.h"
#include "user/capture/kernel/perf.h"
#include "user/capture/procfs.h"
#include "user/capture/sampling/strip.h"
#include "user/capture/sampling/tally.h"

/* Samples last whole time units of the trace, so that their times add up exactly. */
#define PERIOD_STEP_NS 100

/* What is younger may yet be overtaken by a record in another ring. */
#define SETTLE_NS (2 * NS_PER_MS)
#define FLUSH_NS NS_PER_SECOND

/* A file is best opened while it is mapped, so rounds are short for so long after a mapping. */
#define ALERT_NS (200 * NS_PER_MS)

struct sampled_process {
	pid_t pid, parent_pid;
	address_space space;
	size_t thread_count;
	UT_hash_handle hh;
};

struct sampled_thread {
	pid_t tid;
	struct sampled_process *process;
	struct sample_strip strip;
	bool is_gone;

	/* One that starts while weft attaches may have inherited an event, and get its own too. */
	uint32_t inherited_events;
	uint64_t own_event_ns; /* since when; 0 if it has none */
	uint64_t samples_seen;
	UT_hash_handle hh;
};

struct sampler {
	struct source source;
	struct other_tasks tasks;
	struct drain *drain;
	struct sample_tally tally;
	struct feed *feed;
	struct binaries binaries;
	struct walker *walker;
	struct sampled_process *processes;
	struct sampled_thread *threads;
	function_list functions;

	pid_t first_pid;
	struct task *first_task; /* once it has ended, until its status is known */
	int first_status;

	bool stopped;
	uint64_t mapped_ns;
	uint64_t flushed_ns, flushed_count;
	uint64_t lost_records;
};

static struct sampled_thread *find_thread(const struct sampler *sampler, pid_t tid)
{
	struct sampled_thread *thread;

	HASH_FIND_INT(sampler->threads, &tid, thread);
	return thread;
}

static struct sampled_process *find_process(const struct sampler *sampler, pid_t pid)
{
	struct sampled_process *process;

	HASH_FIND_INT(sampler->processes, &pid, process);
	return process;
}

static struct sampled_process *add_process(struct sampler *sampler, pid_t pid, pid_t parent_pid)
{
	struct sampled_process *process = must_calloc(1, sizeof(*process));

	process->pid = pid;
	process->parent_pid = parent_pid;
	HASH_ADD_INT(sampler->processes, pid, process);
	return process;
}

static struct sampled_thread *add_thread(struct sampler *sampler, struct sampled_process *process,
					 pid_t tid, const char *name, uint64_t time_ns)
{
	struct sampled_thread *thread = must_calloc(1, sizeof(*thread));
	struct lane_start start = { .pid = (uint32_t)process->pid,
				    .tid = (uint32_t)tid,
				    .parent_pid = (uint32_t)process->parent_pid };

	memcpy(start.name, name, strnlen(name, sizeof(start.name)));
	thread->tid = tid;
	thread->process = process;
	thread->strip.end_ns = time_ns;
	thread->strip.task = task_create(sampler->drain->roster.writer,
					 sampler->drain->round.filter, &start, time_ns);
	process->thread_count++;
	HASH_ADD_INT(sampler->threads, tid, thread);
	return thread;
}

/* For a thread whose start was not reported. */
static struct sampled_thread *meet_thread(struct sampler *sampler, pid_t pid, pid_t tid,
					  uint64_t time_ns)
{
	struct sampled_thread *thread = find_thread(sampler, tid);
	struct sampled_process *process = find_process(sampler, pid);
	char *name;

	if (thread)
		return thread;
	if (!process) {
		process = add_process(sampler, pid, procfs_id(pid, "PPid:"));
		space_read(&process->space, &sampler->binaries, tid);
	}
	name = procfs_line("", "/proc/%d/comm", tid);
	thread = add_thread(sampler, process, tid, name ?: "", time_ns);
	free(name);
	return thread;
}

static void end_thread(struct sampler *sampler, struct sampled_thread *thread,
		       enum trace_task_state state, uint64_t time_ns)
{
	struct sampled_process *process = thread->process;
	struct task *task = thread->strip.task;

	strip_close(&thread->strip);
	task_set_end(task, state, -1, MAX(time_ns, thread->strip.end_ns));
	if (thread->tid == sampler->first_pid) {
		free(sampler->first_task);
		sampler->first_task = task;
	} else {
		free(task);
	}
	/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash's links from one to the next */
	HASH_DEL(sampler->threads, thread);
	free(thread);
	if (--process->thread_count)
		return;
	HASH_DEL(sampler->processes, process);
	array_free(&process->space);
	free(process);
}

static uint32_t events_at(const struct sampled_thread *thread, uint64_t time_ns)
{
	return thread->inherited_events + (thread->own_event_ns && time_ns >= thread->own_event_ns) ?:
		       1;
}

static void on_sample(struct sampler *sampler, const struct feed_report *report)
{
	struct sampled_thread *thread =
		meet_thread(sampler, report->pid, report->tid, report->time_ns);

	if (thread->samples_seen++ % events_at(thread, report->time_ns))
		return;
	sampler->tally.taken++;
	sampler->tally.cut += !walker_walk(sampler->walker, &thread->process->space, report->sample,
					   &sampler->functions);
	strip_add(&thread->strip, &sampler->functions, report->time_ns, sampler->tally.period_ns);
}

static void on_mapping(struct sampler *sampler, const struct feed_report *report)
{
	if (report->mapping.inode)
		sampler->mapped_ns = report->time_ns;
	space_map(&meet_thread(sampler, report->pid, report->tid, report->time_ns)->process->space,
		  &sampler->binaries, report->tid, &report->mapping, report->name);
}

static void on_start(struct sampler *sampler, const struct feed_report *report)
{
	struct sampled_thread *thread = find_thread(sampler, report->tid);
	const struct sampled_thread *parent =
		meet_thread(sampler, report->parent_pid, report->parent_tid, report->time_ns);
	struct sampled_process *process = find_process(sampler, report->pid);

	if (!process) {
		process = add_process(sampler, report->pid, report->parent_pid);
		array_for_each(region, &parent->process->space)
			array_push(&process->space, *region);
	}
	if (!thread)
		thread = add_thread(sampler, process, report->tid, parent->strip.task->name,
				    report->time_ns);
	thread->inherited_events = events_at(parent, report->time_ns);
}

static void on_name(struct sampler *sampler, const struct feed_report *report)
{
	const struct sampled_thread *thread = find_thread(sampler, report->tid);

	if (thread)
		task_rename(thread->strip.task, report->name);
}

/* Another thread than the first takes that one's id, and no end is reported of its own. */
static void on_exec(struct sampler *sampler, const struct feed_report *report)
{
	struct sampled_thread *kept =
		meet_thread(sampler, report->pid, report->tid, report->time_ns);
	struct sampled_thread *thread, *next;

	if (kept->process->thread_count > 1)
		HASH_ITER(hh, sampler->threads, thread, next)
			if (thread->process == kept->process && thread != kept)
				end_thread(sampler, thread, TASK_ENDED, report->time_ns);
	kept->process->space.count = 0;
	on_name(sampler, report);
}

/* The kernel takes a process's events away when an exec changes its privileges. */
static void on_end(struct sampler *sampler, const struct feed_report *report)
{
	struct sampled_thread *thread = find_thread(sampler, report->tid);
	bool runs_on =
		thread && thread->process->thread_count == 1 && procfs_is_running(report->tid);

	if (runs_on)
		catalog_add_gap(sampler->drain->catalog,
				"a program that is setuid, setgid or unreadable was executed, and "
				"is not sampled; attach to it as root");
	if (thread)
		end_thread(sampler, thread, runs_on ? TASK_RUNNING : TASK_ENDED, report->time_ns);
}

static void take_report(void *context, const struct feed_report *report)
{
	static void (*const handlers[])(struct sampler *, const struct feed_report *) = {
		[REPORT_SAMPLE] = on_sample, [REPORT_MAPPING] = on_mapping,
		[REPORT_START] = on_start,   [REPORT_NAME] = on_name,
		[REPORT_EXEC] = on_exec,     [REPORT_END] = on_end,
	};

	handlers[report->kind](context, report);
}

/* Mappings may be among what was lost. */
static void read_spaces(struct sampler *sampler)
{
	for (struct sampled_process *process = sampler->processes; process;
	     process = process->hh.next)
		space_read(&process->space, &sampler->binaries, process->pid);
}

/* So may the end of a thread. One that is gone at two flushes running has no record left to come.
 */
static void flush(struct sampler *sampler, uint64_t now_ns, bool has_overflowed)
{
	struct trace_writer *writer = sampler->drain->roster.writer;
	struct sampled_thread *thread, *next;

	HASH_ITER(hh, sampler->threads, thread, next) {
		strip_flush(&thread->strip, now_ns, sampler->tally.period_ns);
		if (thread->is_gone)
			end_thread(sampler, thread, TASK_ENDED, sampler->flushed_ns);
		else
			thread->is_gone = has_overflowed && !procfs_is_running(thread->tid);
	}
	if (sampler->tally.taken != sampler->flushed_count)
		tally_write(&sampler->tally, sampler->feed, writer);
	sampler->flushed_count = sampler->tally.taken;
	sampler->flushed_ns = now_ns;
	/* The next sample reaches back by less than this. */
	trace_writer_settle(writer, now_ns - 2 * sampler->tally.period_ns);
}

static void restate(void *context)
{
	struct sampler *sampler = context;

	for (struct sampled_thread *thread = sampler->threads; thread; thread = thread->hh.next)
		strip_restate(&thread->strip);
	tally_write(&sampler->tally, sampler->feed, sampler->drain->roster.writer);
}

static void add_gaps(void *context, struct trace_snapshot *snapshot)
{
	struct sampler *sampler = context;
	sentence_list gaps = tally_gaps(&sampler->tally, sampler->feed);

	array_for_each(gap, &gaps)
		trace_snapshot_add_gap(snapshot, *gap);
	sentences_free(&gaps);
}

static bool poll_source(struct source *source, struct roster *roster)
{
	struct sampler *sampler = (struct sampler *)source;
	uint64_t until_ns = monotonic_ns() - (sampler->stopped ? 0 : SETTLE_NS);
	bool hurry = feed_poll(sampler->feed, until_ns, take_report, sampler);
	struct feed_state state = feed_state(sampler->feed);

	(void)roster;
	sampler->drain->longest_pause_ns =
		until_ns > sampler->mapped_ns + ALERT_NS ? feed_pause_ns(sampler->feed) : 0;
	if (state.lost_records != sampler->lost_records)
		read_spaces(sampler);
	sampler->lost_records = state.lost_records;
	if (until_ns >= sampler->flushed_ns + FLUSH_NS)
		flush(sampler, until_ns, state.has_overflowed);
	return hurry;
}

static bool has_dropped(struct source *source)
{
	struct feed_state state = feed_state(((struct sampler *)source)->feed);

	return state.has_overflowed || state.was_throttled;
}

static void stop_source(struct source *source)
{
	((struct sampler *)source)->stopped = true;
}

static void destroy_source(struct source *source)
{
	struct sampler *sampler = (struct sampler *)source;
	uint64_t now_ns = monotonic_ns();
	sentence_list gaps = tally_gaps(&sampler->tally, sampler->feed);
	struct sampled_thread *thread, *next;

	HASH_ITER(hh, sampler->threads, thread, next)
		end_thread(sampler, thread, TASK_RUNNING, now_ns);
	if (sampler->first_task && sampler->first_status >= 0)
		task_set_end(sampler->first_task, TASK_ENDED, sampler->first_status,
			     sampler->first_task->about.end_ns);
	tally_write(&sampler->tally, sampler->feed, sampler->drain->roster.writer);
	array_for_each(gap, &gaps)
		catalog_add_gap(sampler->drain->catalog, "%s", *gap);
	sentences_free(&gaps);
	feed_destroy(sampler->feed, sampler->drain->catalog);
	walker_destroy(sampler->walker);
	binaries_free(&sampler->binaries);
	array_free(&sampler->functions);
	sampler->drain->roster.other_tasks = NULL;
	free(sampler->first_task);
	free(sampler);
}

struct sampler *sampler_create(struct drain *drain, const struct record_options *options)
{
	struct sampler *sampler = must_calloc(1, sizeof(*sampler));

	sampler->source =
		(struct source){ poll_source, stop_source, destroy_source, has_dropped, NULL };
	sampler->drain = drain;
	sampler->tally.rate_hz = options->sample_hz;
	sampler->tally.period_ns =
		NS_PER_SECOND / sampler->tally.rate_hz / PERIOD_STEP_NS * PERIOD_STEP_NS;
	sampler->feed = feed_create(sampler->tally.period_ns, options->verbose);
	sampler->binaries.catalog = drain->catalog;
	sampler->walker = walker_create(&sampler->binaries);
	sampler->first_status = -1;
	trace_writer_set_sample_period(drain->roster.writer, sampler->tally.period_ns);
	sampler->tasks = (struct other_tasks){ restate, add_gaps, sampler };
	drain->roster.other_tasks = &sampler->tasks;
	drain_add_source(drain, &sampler->source);
	return sampler;
}

static void on_followed(void *context, pid_t tid)
{
	struct sampler *sampler = context;
	uint64_t now_ns = monotonic_ns();
	pid_t pid = procfs_id(tid, "Tgid:");

	if (pid)
		meet_thread(sampler, pid, tid, sampler->flushed_ns)->own_event_ns = now_ns;
}

/* Mappings are read again once all threads report theirs, so that none falls between. */
const char *sampler_follow(struct sampler *sampler, pid_t pid, bool from_exec)
{
	int error;

	sampler->first_pid = pid;
	sampler->flushed_ns = sampler->mapped_ns = monotonic_ns();
	error = feed_follow(sampler->feed, pid, from_exec, on_followed, sampler);
	if (!from_exec)
		read_spaces(sampler);
	if (error)
		return perf_explain(error);
	if (feed_state(sampler->feed).without_kernel)
		catalog_add_gap(sampler->drain->catalog,
				"time in the kernel is not sampled: that needs CAP_PERFMON");
	return sampler->threads ? NULL : "it has ended";
}

bool sampler_follows(const struct sampler *sampler, pid_t pid)
{
	return pid ? find_process(sampler, pid) != NULL : sampler->threads != NULL;
}

void sampler_set_status(struct sampler *sampler, int wait_status)
{
	sampler->first_status = wait_status;
}
