/* Decodes the records of perf_event_open(2), as uftrace saves them, and merges the CPUs. */
#include "user/timeline/uftrace/perf.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/param.h>

/* Every record ends with this. */
struct sample_id {
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
};

struct task_record {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t tid;
	uint32_t parent_tid;
	uint64_t time_ns;
};

struct name_record {
	uint32_t pid;
	uint32_t tid;
	char name[COMM_BYTES];
};

/* Returns false for a record that tells nothing of a task. */
static bool decode(struct perf_file *file, const struct perf_event_header *header)
{
	const uint8_t *body = file->input.at + sizeof(*header);
	size_t size = header->size - sizeof(*header) - sizeof(struct sample_id);
	struct sighting *next = &file->next;
	struct task_record task = { 0 };
	struct name_record name = { 0 };
	struct sample_id id;

	memcpy(&id, body + size, sizeof(id));
	*next = (struct sighting){ .time_ns = id.time_ns, .tid = id.tid };
	switch (header->type) {
	case PERF_RECORD_SWITCH:
		next->kind = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)	? SIGHTING_RUN :
			     header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SIGHTING_PREEMPT :
										  SIGHTING_SLEEP;
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		memcpy(&task, body, MIN(size, sizeof(task)));
		next->kind = header->type == PERF_RECORD_FORK ? SIGHTING_BIRTH : SIGHTING_DEATH;
		next->time_ns = task.time_ns;
		next->tid = task.tid;
		next->parent_pid = task.parent_pid;
		next->parent_tid = task.parent_tid;
		return true;
	case PERF_RECORD_COMM:
		memcpy(&name, body, MIN(size, sizeof(name)));
		next->kind =
			header->misc & PERF_RECORD_MISC_COMM_EXEC ? SIGHTING_EXEC : SIGHTING_RENAME;
		next->tid = name.tid;
		memcpy(next->name, name.name, COMM_BYTES);
		return true;
	case PERF_RECORD_LOST:
		folder_lacks(file->input.folder, "uftrace lost some scheduling events");
		return false;
	default:
		return false;
	}
}

static void advance(struct perf_file *file)
{
	struct input *input = &file->input;
	struct perf_event_header header;

	file->has_next = false;
	while (!file->has_next && input_has(input, sizeof(header))) {
		memcpy(&header, input->at, sizeof(header));
		if (header.size < sizeof(header) + sizeof(struct sample_id) || header.size % 8) {
			input_close(input, "has a record of no possible size");
			return;
		}
		if (!input_has(input, header.size))
			break;
		file->has_next = decode(file, &header);
		input_skip(input, header.size);
	}
	if (!file->has_next)
		input_close(input, input->left ? "is cut short" : NULL);
}

void perf_add_file(perf_files *files, struct folder *folder, const char *name)
{
	struct perf_file file = { .input.folder = folder };

	snprintf(file.input.name, sizeof(file.input.name), "%s", name);
	advance(&file);
	if (file.has_next)
		array_push(files, file);
}

bool perf_next(perf_files *files, struct sighting *sighting)
{
	struct perf_file *first = files->items;

	if (!files->count) {
		array_free(files);
		return false;
	}
	array_for_each(file, files)
		if (file->next.time_ns < first->next.time_ns)
			first = file;
	*sighting = first->next;
	advance(first);
	if (!first->has_next)
		*first = files->items[--files->count];
	return true;
}
