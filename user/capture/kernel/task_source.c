/* Reads the side-band records of a perf event that counts nothing, from a ring for each CPU. */
#include "user/capture/kernel/task_source.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

#include "user/base/clock.h"
#include "user/capture/kernel/perf.h"
#include "user/capture/kernel/perf_ring.h"

/* Enough for 10 ms of nothing but switches. Mapping takes time, so many CPUs get less each. */
#define RING_BYTES ((size_t)512 << 10)
#define FEW_CPUS 8
#define MANY_CPUS_SHARE 4
#define FILL_MARK_SHARE 16

/* What ends every record. */
struct stamp {
	uint32_t pid, tid;
	uint64_t time_ns;
};

struct record {
	struct perf_event_header header;
	union {
		struct {
			uint32_t pid, parent_pid, tid, parent_tid;
		} task;
		struct {
			uint32_t pid, tid;
			char name[TASK_NAME_BYTES];
		} comm;
		struct {
			uint64_t id, count;
		} lost;
	};
	struct stamp stamp; /* moved here, from wherever the rest ended */
};

struct cpu {
	struct perf_ring ring;
	struct record last;
};

struct task_source {
	struct source source;
	struct happenings *happenings;
	struct perf_events events;
	struct cpu *cpus;
	int cpu_count;
	ARRAY(struct record) records; /* of this round */
	uint64_t lost;
	bool overflowed;
	uint32_t new_task_shape, name_shape;
};

static const struct value_shape new_task_shape =
	SHAPE(SHAPE_DETAILS, { "tid", .type = VALUE_UNSIGNED, .size = 4 });
static const struct value_shape name_shape = SHAPE(SHAPE_DETAILS, { "comm", .type = VALUE_STRING });

/* A thread that has two events, its own and an inherited one, says everything twice. */
static bool is_echo(const struct record *record, const struct record *last)
{
	return record->header.size == last->header.size && record->stamp.tid == last->stamp.tid &&
	       !memcmp(record, last, record->header.size - sizeof(struct stamp));
}

/* What is later than the round stays, as the engine may not have told of its thread yet. */
static void gather(struct task_source *source, struct cpu *cpu, uint64_t until_ns)
{
	struct record record;

	while (perf_ring_peek(&cpu->ring, &record.header, sizeof(record))) {
		size_t size = record.header.size;

		if (size >= sizeof(record.header) + sizeof(record.stamp) &&
		    size <= sizeof(record)) {
			memmove(&record.stamp, (char *)&record + size - sizeof(record.stamp),
				sizeof(record.stamp));
			if (record.stamp.time_ns > until_ns)
				return;
			if (record.header.type == PERF_RECORD_LOST)
				source->lost += record.lost.count;
			else if (!is_echo(&record, &cpu->last))
				array_push(&source->records, record);
			cpu->last = record;
		}
		perf_ring_drop(&cpu->ring, &record.header);
	}
}

static void post_switch(struct task_source *source, struct roster *roster,
			const struct record *record)
{
	bool preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	struct post post = { .time_ns = record->stamp.time_ns, .kind = POST_LEAVE_TOP };

	if (record->header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
		post.kind = POST_ABANDON;
		if (source->overflowed)
			source_post(roster, record->stamp.tid, &post, NULL, 0);
		if (preempted && source->happenings->wanted->no_sched_preempt)
			return;
		post = happening_post(source->happenings,
				      preempted ? HAPPENING_PREEMPTION : HAPPENING_SLEEP,
				      POST_ENTER, post.time_ns);
	}
	source_post(roster, record->stamp.tid, &post, NULL, 0);
}

static void post_mark(struct task_source *source, struct roster *roster, uint32_t tid,
		      enum happening what, const struct record *record, const struct values *values)
{
	struct post post =
		happening_post(source->happenings, what, POST_MARK, record->stamp.time_ns);

	source_post(roster, tid, &post, values ? values->events : NULL, values ? values->count : 0);
}

static void post_new_task(struct task_source *source, struct roster *roster,
			  const struct record *record)
{
	struct values *values =
		happening_values(source->happenings, &source->new_task_shape, &new_task_shape);

	values_put_word(values, record->task.tid);
	post_mark(source, roster, record->stamp.tid, HAPPENING_TASK_NEW, record, values);
}

static void post_name(struct task_source *source, struct roster *roster,
		      const struct record *record)
{
	struct post post = { record->stamp.time_ns, POST_RAW, .code = raw_code(RAW_NAME, 0) };
	struct values *values =
		happening_values(source->happenings, &source->name_shape, &name_shape);

	values_put_string(values, record->comm.name, strnlen(record->comm.name, TASK_NAME_BYTES),
			  false);
	strncpy(post.payload.name, record->comm.name, TASK_NAME_BYTES);
	source_post(roster, record->comm.tid, &post, NULL, 0);
	post_mark(source, roster, record->comm.tid, HAPPENING_TASK_NAME, record, values);
}

static void post_exit(struct task_source *source, struct roster *roster,
		      const struct record *record)
{
	const struct post end = { record->stamp.time_ns, POST_END, .code = UINT32_MAX };

	post_mark(source, roster, record->task.tid, HAPPENING_TASK_EXIT, record, NULL);
	/* The first thread's status is yet to come, and after another's exec its task goes on. */
	if (record->task.tid != record->task.pid)
		source_post(roster, record->task.tid, &end, NULL, 0);
}

static bool poll_source(struct source *base, struct roster *roster)
{
	struct task_source *source = (struct task_source *)base;
	bool hurry = false;

	source->records.count = 0;
	for (struct cpu *cpu = source->cpus; cpu < source->cpus + source->cpu_count; cpu++) {
		size_t used = perf_ring_used(&cpu->ring);

		hurry |= used > cpu->ring.bytes / FILL_MARK_SHARE;
		source->overflowed |= used && used + 2 * sizeof(struct record) > cpu->ring.bytes;
		gather(source, cpu, roster->round->span.end_ns);
	}
	source->overflowed |= source->lost != 0;
	array_for_each(record, &source->records) {
		if (record->header.type != PERF_RECORD_FORK)
			continue;
		happening_introduce(roster, (pid_t)record->task.pid, (pid_t)record->task.tid,
				    (pid_t)record->task.parent_pid, record->stamp.time_ns);
	}
	array_for_each(record, &source->records) {
		if (record->header.type == PERF_RECORD_SWITCH)
			post_switch(source, roster, record);
		else if (record->header.type == PERF_RECORD_FORK)
			post_new_task(source, roster, record);
		else if (record->header.type == PERF_RECORD_COMM)
			post_name(source, roster, record);
		else if (record->header.type == PERF_RECORD_EXIT)
			post_exit(source, roster, record);
	}
	return hurry;
}

/* The kernel tells of a loss only with the next record, so the last one may go uncounted. */
static void destroy_source(struct source *base)
{
	struct task_source *source = (struct task_source *)base;

	if (source->lost)
		catalog_add_gap(source->happenings->catalog,
				"at least %" PRIu64 " scheduling and task events were dropped",
				source->lost);
	else if (source->overflowed)
		catalog_add_gap(source->happenings->catalog,
				"the last scheduling and task events may have been dropped");
	for (int cpu = 0; cpu < source->cpu_count; cpu++)
		perf_ring_unmap(&source->cpus[cpu].ring);
	perf_close(&source->events);
	array_free(&source->records);
	free(source->cpus);
	free(source);
}

static int on_opened(void *context, int fd, int cpu)
{
	struct task_source *source = context;
	struct perf_ring *ring = &source->cpus[cpu].ring;

	if (ring->control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? -errno : 0;
	return perf_ring_map(ring, fd,
			     RING_BYTES / (source->cpu_count > FEW_CPUS ? MANY_CPUS_SHARE : 1));
}

int task_source_start(struct drain *drain, struct happenings *happenings, pid_t pid, bool switches)
{
	const struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.exclude_kernel = true,
		.context_switch = switches,
		.task = true,
		.comm = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
	struct task_source *source = must_calloc(1, sizeof(*source));
	int error;

	source->source = (struct source){ .poll = poll_source, .destroy = destroy_source };
	source->happenings = happenings;
	source->cpu_count = get_nprocs_conf();
	source->cpus = must_calloc((size_t)source->cpu_count, sizeof(*source->cpus));
	error = perf_follow(&source->events, attributes, pid, true, on_opened, source);
	if (error)
		destroy_source(&source->source);
	else
		drain_add_source(drain, &source->source);
	return error;
}
