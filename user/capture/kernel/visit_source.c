/* Loads bpf/kernel.bpf.c, points it at a process, and reads its ring. */
#include "user/capture/kernel/visit_source.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "bpf/kernel.skel.h"
#include "user/base/message.h"
#include "user/capture/bpf/loader.h"
#include "user/capture/bpf/ring_reader.h"
#include "user/capture/kernel/attacher.h"
#include "user/capture/kernel/perf.h"
#include "user/capture/kernel/visit_posts.h"
#include "user/capture/procfs.h"

#define RING_BYTES ((size_t)16 << 20)
#define SLEEPS_RING_BYTES ((size_t)4 << 20)

struct visit_source {
	struct source source;
	struct kernel_bpf *skeleton;
	struct ring_reader *ring;
	perf_events faults[3];
	uint32_t depth;
	struct attacher *attacher; /* or NULL */
	struct visit_posts posts;
};

static bool poll_source(struct source *base, struct roster *roster)
{
	struct visit_source *source = (struct visit_source *)base;

	(void)roster;
	return ring_reader_poll(source->ring);
}

static void stop_source(struct source *base)
{
	struct visit_source *source = (struct visit_source *)base;

	kernel_bpf__detach(source->skeleton);
	for (size_t at = 0; at < COUNT_OF(source->faults); at++)
		perf_close(&source->faults[at]);
}

static bool has_dropped(struct source *base)
{
	return ((struct visit_source *)base)->skeleton->bss->dropped;
}

static void destroy_source(struct source *base)
{
	struct visit_source *source = (struct visit_source *)base;
	uint64_t dropped = source->skeleton->bss->dropped + attacher_destroy(source->attacher);

	if (dropped)
		catalog_add_gap(source->posts.happenings->catalog,
				"%" PRIu64 " events in the kernel were dropped; a larger "
				"--kernel-buffer may help",
				dropped);
	ring_reader_destroy(source->ring);
	kernel_bpf__destroy(source->skeleton);
	array_for_each(function, &source->posts.functions)
		free(function->name);
	array_free(&source->posts.functions);
	free(source);
}

static void choose_programs(struct kernel_bpf *skeleton, bool visits, bool sleeps)
{
	struct bpf_program *const for_visits[] = {
		skeleton->progs.on_syscall_end, skeleton->progs.on_fault,
		skeleton->progs.on_minor_fault, skeleton->progs.on_major_fault,
		skeleton->progs.on_signal,	skeleton->progs.on_syscall,
	};
	struct bpf_program *program;

	bpf_object__for_each_program(program, skeleton->obj) bpf_program__set_autoload(
		program, sleeps || strstr(bpf_program__section_name(program), "sched_process_"));
	for (size_t at = 0; at < COUNT_OF(for_visits); at++)
		bpf_program__set_autoload(for_visits[at], visits);
}

static int attach_program(void *program, int fd, pid_t tid, int cpu)
{
	(void)tid, (void)cpu;
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) ? -errno : 0;
}

/* Ends come first, so that no fault begins without one. */
static int watch_faults(struct visit_source *source, pid_t pid)
{
	const struct {
		uint64_t counter;
		struct bpf_program *program;
	} watches[COUNT_OF(source->faults)] = {
		{ PERF_COUNT_SW_PAGE_FAULTS_MIN, source->skeleton->progs.on_minor_fault },
		{ PERF_COUNT_SW_PAGE_FAULTS_MAJ, source->skeleton->progs.on_major_fault },
		{ PERF_COUNT_SW_PAGE_FAULTS, source->skeleton->progs.on_fault },
	};
	int error = 0;

	for (size_t at = 0; at < COUNT_OF(watches) && !error; at++) {
		const struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
							    .config = watches[at].counter,
							    .sample_period = 1,
							    .exclude_kernel = true };

		error = perf_follow(&source->faults[at], attributes, pid, false, attach_program,
				    watches[at].program);
	}
	return error;
}

/* Until libweft.so has said where it lies, any system call may be its own. */
static int follow_process(struct visit_source *source, pid_t pid, bool preloaded)
{
	const struct kernel_thread unseen = { .own_bytes = preloaded ? UINT64_MAX : 0 };
	int fd = pidfd_open(pid, 0);
	int error = fd < 0 ? -errno :
			     bpf_map_update_elem(bpf_map__fd(source->skeleton->maps.threads), &fd,
						 &unseen, BPF_NOEXIST);

	close(fd);
	return error;
}

/* Its workers may have ended by now. */
static int follow_family(struct visit_source *source, pid_t pid, bool preloaded)
{
	pid_list family = { 0 };

	procfs_list_family(pid, &family);
	for (size_t at = 1; at < family.count; at++)
		follow_process(source, family.items[at], false);
	array_free(&family);
	return follow_process(source, pid, preloaded);
}

static int load(struct visit_source *source, const struct record_options *options)
{
	const struct kernel_filter *wanted = &options->filter->kernel;
	const struct kernel_options *kernel = &options->kernel;
	struct kernel_bpf *skeleton = kernel_bpf__open();
	int error;

	if (!skeleton)
		return -errno;
	source->skeleton = skeleton;
	skeleton->rodata->pid_namespace = loader_pid_namespace();
	skeleton->rodata->skip_preemption = wanted->no_sched_preempt;
	ring_set_size(skeleton->maps.ring, kernel->buffer_bytes	 ?:
						   kernel->depth ? RING_BYTES :
								   SLEEPS_RING_BYTES);
	choose_programs(skeleton, kernel->depth, !wanted->no_sched && !wanted->no_event);
	error = kernel_bpf__load(skeleton);
	if (error)
		return error;
	source->ring = ring_reader_create(skeleton->maps.ring, visit_post_record, &source->posts);
	return source->ring ? kernel_bpf__attach(skeleton) : -errno;
}

static bool succeeded(const struct visit_source *source, int error)
{
	if (error)
		say("cannot trace %s: %s", source->depth ? "the kernel" : "wakers",
		    loader_explain(error));
	return !error;
}

struct visit_source *visit_source_create(struct happenings *happenings,
					 const struct record_options *options)
{
	struct visit_source *source = must_calloc(1, sizeof(*source));
	bool ready;

	source->source =
		(struct source){ poll_source, stop_source, destroy_source, has_dropped, NULL };
	source->posts.happenings = happenings;
	source->depth = options->kernel.depth;
	loader_prepare(options->verbose);
	ready = succeeded(source, loader_missing() ? -EPERM : load(source, options));
	if (ready && source->depth > 1) {
		source->attacher =
			attacher_create(options, source->skeleton->obj, &source->posts.functions);
		ready = source->attacher;
	}
	if (ready)
		return source;
	free(source);
	return NULL;
}

bool visit_source_follow(struct visit_source *source, struct drain *drain, pid_t pid,
			 bool preloaded)
{
	int error = source->depth ? watch_faults(source, pid) : 0;

	if (source->attacher)
		trace_writer_set_info(drain->roster.writer, "kernel functions",
				      attacher_summary(source->attacher));
	source->posts.roster = &drain->roster;
	drain_add_source(drain, &source->source);
	return succeeded(source, error ?: follow_family(source, pid, preloaded && source->depth));
}
