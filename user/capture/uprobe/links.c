/* Makes uprobe links: one for a whole set since Linux 6.6, and before that one for each probe. */
#include "user/capture/uprobe/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/capture/procfs.h"

#define MOST_CLOSERS 64
#define KERNEL_ENOTSUPP 524

/* These are newer than the oldest headers that weft builds with. */
#define ATTACH_UPROBE_MULTI 48
#define MULTI_AT_RETURN 1

struct multi_request {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, counter_offsets, cookies;
	uint32_t count, flags, pid, unused;
};

struct target {
	const struct linker *linker;
	const char *path;
	pid_t pid;
	const struct probe_set *probes;
	link_list *links;
	size_t refused;
};

static int program_for(const struct target *target)
{
	return target->probes->at_return ? target->linker->return_program :
					   target->linker->entry_program;
}

static int link_multi(const struct target *target, size_t first, size_t count)
{
	struct multi_request request = {
		.program = program_for(target),
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)target->path,
		.offsets = (uintptr_t)(target->probes->offsets.items + first),
		.cookies = (uintptr_t)(target->probes->cookies.items + first),
		.count = count,
		.flags = target->probes->at_return ? MULTI_AT_RETURN : 0,
		.pid = target->pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));

	return link < 0 ? -errno : link;
}

static long read_number(const char *prefix, const char *name)
{
	char *text = procfs_line(prefix, "/sys/bus/event_source/devices/uprobe/%s", name);
	long number = text ? strtol(text, NULL, 10) : -1;

	free(text);
	return number;
}

/* The link keeps the event alive. */
static int link_single(const struct target *target, size_t index)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = target->probes->cookies.items[index]);
	long type = read_number("", "type"), return_bit = read_number("config", "format/retprobe");
	struct perf_event_attr request = { .size = sizeof(request),
					   .type = type,
					   .uprobe_path = (uintptr_t)target->path,
					   .probe_offset = target->probes->offsets.items[index] };
	int event, link;

	if (type < 0 || return_bit < 0)
		return -ENOENT;
	request.config = (uint64_t)target->probes->at_return << return_bit;
	event = (int)syscall(SYS_perf_event_open, &request, target->pid, -1, -1,
			     PERF_FLAG_FD_CLOEXEC);
	if (event < 0)
		return -errno;
	link = bpf_link_create(program_for(target), event, BPF_PERF_EVENT, &options);
	close(event);
	return link;
}

/* The first kernels with multi links traced only one thread of a pid, and took -1 for a pid. */
static bool has_sound_multi(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
	struct linker linker = { .entry_program =
					 bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing,
						       COUNT_OF(nothing), &options) };
	uint64_t zero = 0;
	struct probe_set one = { .offsets.items = &zero, .cookies.items = &zero };
	struct target folder = { .linker = &linker, .path = "/", .probes = &one };
	bool is_sound;

	if (linker.entry_program < 0)
		return false;
	is_sound = link_multi(&folder, 0, 1) == -EBADF;
	folder.pid = -1;
	is_sound &= link_multi(&folder, 0, 1) == -EINVAL;
	close(linker.entry_program);
	return is_sound;
}

void linker_init(struct linker *linker)
{
	*linker = (struct linker){ .has_multi = has_sound_multi(),
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
}

unsigned int linker_attach_type(const struct linker *linker)
{
	return linker->has_multi ? ATTACH_UPROBE_MULTI : 0;
}

/* A multi link is all or nothing, so one that is refused is tried again in halves. */
static int link_range(struct target *target, size_t first, size_t count)
{
	if (count == 1 || target->linker->has_multi) {
		int link = target->linker->has_multi ? link_multi(target, first, count) :
						       link_single(target, first);

		if (link >= 0) {
			array_push(target->links, link);
			return 0;
		}
		if (link != -KERNEL_ENOTSUPP && link != -EOPNOTSUPP && link != -ENOEXEC &&
		    link != -EINVAL) /* an SDT probe with a semaphore has the place */
			return link;
	}
	if (count > 1)
		return link_range(target, first, count / 2) ?:
			       link_range(target, first + count / 2, count - count / 2);
	target->refused++;
	return 0;
}

int linker_attach(const struct linker *linker, const char *path, pid_t pid,
		  const struct probe_set *probes, link_list *links, size_t *refused)
{
	struct target target = { linker, path, pid, probes, links, 0 };
	int error = probes->offsets.count ? link_range(&target, 0, probes->offsets.count) : 0;

	*refused += target.refused;
	return error;
}

static void *close_links(void *context)
{
	struct linker *linker = context;

	pthread_mutex_lock(&linker->lock);
	while (linker->unclosed.count) {
		int link = linker->unclosed.items[--linker->unclosed.count];

		pthread_mutex_unlock(&linker->lock);
		close(link);
		pthread_mutex_lock(&linker->lock);
	}
	linker->closers--;
	pthread_cond_broadcast(&linker->changed);
	pthread_mutex_unlock(&linker->lock);
	return NULL;
}

void linker_detach(struct linker *linker, link_list *links)
{
	pthread_t closer;

	pthread_mutex_lock(&linker->lock);
	array_for_each(link, links) {
		array_push(&linker->unclosed, *link);
		if (linker->closers < MOST_CLOSERS &&
		    !pthread_create(&closer, NULL, close_links, linker)) {
			pthread_detach(closer);
			linker->closers++;
		}
	}
	pthread_mutex_unlock(&linker->lock);
	array_free(links);
}

void linker_finish(struct linker *linker)
{
	pthread_mutex_lock(&linker->lock);
	while (linker->closers)
		pthread_cond_wait(&linker->changed, &linker->lock);
	pthread_mutex_unlock(&linker->lock);
	array_for_each(link, &linker->unclosed)
		close(*link);
	array_free(&linker->unclosed);
}
