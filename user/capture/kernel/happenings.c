/* Names the built-in events. */
#include "user/capture/kernel/happenings.h"

#include <string.h>

#include "user/capture/procfs.h"

struct happenings *happenings_create(struct catalog *catalog, const struct kernel_filter *wanted)
{
	struct happenings *happenings = must_calloc(1, sizeof(*happenings));

	happenings->catalog = catalog;
	happenings->wanted = wanted;
	return happenings;
}

uint32_t function_once(struct catalog *catalog, uint32_t *known, const char *name, uint32_t flags)
{
	const struct trace_function function = { .name = name, .flags = flags };

	if (!*known)
		*known = 1 + catalog_add_function(catalog, &function,
						  flags & FUNCTION_KERNEL ? KERNEL_MODULE :
									    EVENT_MODULE);
	return *known - 1;
}

struct post happening_post(struct happenings *happenings, enum happening what, enum post_kind kind,
			   uint64_t time_ns)
{
	const struct trace_function function = happening_function(what);

	return (struct post){
		.time_ns = time_ns,
		.kind = kind,
		.code = function_once(happenings->catalog, &happenings->functions[what],
				      function.name, function.flags),
		.only_inside = !happenings->outside_too,
	};
}

struct values *happening_values(struct happenings *happenings, uint32_t *known,
				const struct value_shape *shape)
{
	if (!*known)
		*known = 1 + catalog_add_shape(happenings->catalog, shape);
	values_begin(&happenings->values, *known - 1);
	return &happenings->values;
}

void happening_send(struct roster *roster, uint32_t tid, const struct post *post,
		    const struct values *values)
{
	struct event events[VALUE_EVENT_LIMIT];

	source_post(roster, tid, post, values ? events : NULL,
		    values ? values_spell(events, 0, values->shape, values->words, values->count) :
			     0);
}

static void ask_procfs(struct lane_start *start)
{
	const bool is_first = start->pid == start->tid;
	char *name =
		procfs_line("", "/proc/%u/task/%u/comm", start->pid, start->tid) ?:
			procfs_line("", "/proc/%u/comm", is_first ? start->parent_pid : start->pid);

	if (!is_first || !start->parent_pid)
		start->parent_pid =
			(uint32_t)procfs_id((pid_t)start->pid, "PPid:") ?: start->parent_pid;
	strncpy(start->name, name ?: "", TASK_NAME_BYTES - 1);
	free(name);
}

void happening_introduce(struct roster *roster, pid_t pid, pid_t tid, pid_t parent_pid,
			 uint64_t time_ns)
{
	const struct lane_start *own = source_newcomer(roster, (uint32_t)tid);
	struct lane_start start = {
		.process = PLACEHOLDER_PROCESS,
		.pid = (uint32_t)pid,
		.tid = (uint32_t)tid,
		.parent_pid = (uint32_t)parent_pid,
	};

	/* Asking costs as much as recording a thousand calls. */
	if (own && pid != tid && own->pid == start.pid) {
		start.parent_pid = own->parent_pid;
		memcpy(start.name, own->name, TASK_NAME_BYTES - 1);
	} else {
		ask_procfs(&start);
	}
	source_introduce(roster, &start, time_ns);
}
