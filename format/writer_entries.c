/* Encodes the catalog's entries, and gathers them until they are written. */
#include <errno.h>
#include <unistd.h>

#include "format/flight_state.h"
#include "format/shape.h"

#define CATALOG_BATCH_BYTES (64u << 10)

/* Takes the lock, which end_entry() gives back. */
static struct bytes *begin_entry(struct trace_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->entry.size = 0;
	return &writer->entry;
}

/* Comes before an entry that a reader of the first version would skip, and so show a wrong trace.
 */
static void raise_version(struct trace_writer *writer)
{
	const struct file_header header =
		file_header_of(FORMAT_VERSION, writer->options.time_unit_ns);

	if (!writer->flight && pwrite(writer->fd, &header, sizeof(header), 0) < 0)
		writer_fail(writer, -errno);
}

static void end_entry(struct trace_writer *writer, enum catalog_kind kind)
{
	if (kind == CATALOG_CHANGE || kind == CATALOG_SAMPLING)
		raise_version(writer);
	if (writer->flight) {
		flight_keep_entry(writer, kind);
	} else if (!trace_writer_error(writer) || kind == CATALOG_INFO || kind == CATALOG_GAP) {
		put_entry(&writer->catalog, kind, scanner_of(&writer->entry));
		writer->catalog.failed |= writer->entry.failed;
	}
	if (writer->catalog.failed)
		writer_fail(writer, -ENOMEM);
	if (writer->catalog.size >= CATALOG_BATCH_BYTES)
		writer_put_catalog(writer);
	pthread_mutex_unlock(&writer->lock);
}

void writer_copy_entries(struct trace_writer *writer, struct scanner entries)
{
	while (entries.left) {
		uint64_t kind = scan_number(&entries);
		struct scanner fields = scan_part(&entries, scan_number(&entries));

		bytes_put(begin_entry(writer), fields.at, fields.left);
		end_entry(writer, (enum catalog_kind)kind);
	}
}

static uint32_t put_new_number(struct trace_writer *writer, enum catalog_kind kind)
{
	/* Callers go on for a while, and index their tables by it. */
	if (writer->counts[kind] >= TRACE_NUMBER_LIMIT - 1) {
		writer_fail(writer, -EOVERFLOW);
		return TRACE_NUMBER_LIMIT - 1;
	}
	bytes_put_number(&writer->entry, writer->counts[kind]);
	return writer->counts[kind]++;
}

uint32_t trace_writer_add_module(struct trace_writer *writer, const struct trace_module *module)
{
	struct bytes *entry = begin_entry(writer);
	uint32_t number = put_new_number(writer, CATALOG_MODULE);

	bytes_put_string(entry, module->path);
	bytes_put_string(entry, module->build_id);
	end_entry(writer, CATALOG_MODULE);
	return number;
}

uint32_t trace_writer_add_function(struct trace_writer *writer,
				   const struct trace_function *function)
{
	struct bytes *entry = begin_entry(writer);
	uint32_t number = put_new_number(writer, CATALOG_FUNCTION);

	bytes_put_string(entry, function->name);
	bytes_put_number(entry, function->address);
	bytes_put_number(entry, function->size);
	bytes_put_number(entry, function->module);
	bytes_put_number(entry, function->flags);
	bytes_put_number(entry, function->line);
	bytes_put_string(entry, function->source);
	end_entry(writer, CATALOG_FUNCTION);
	return number;
}

uint32_t trace_writer_add_frame(struct trace_writer *writer, const struct trace_frame *frame)
{
	struct bytes *entry = begin_entry(writer);
	uint32_t number = ++writer->counts[CATALOG_FRAME];

	bytes_put_number(entry, number);
	bytes_put_number(entry, frame->caller);
	bytes_put_number(entry, frame->function);
	bytes_put_number(entry, frame->line);
	end_entry(writer, CATALOG_FRAME);
	return number;
}

uint32_t trace_writer_add_shape(struct trace_writer *writer, const struct value_shape *shape)
{
	struct bytes *entry = begin_entry(writer);
	uint32_t number = put_new_number(writer, CATALOG_SHAPE);

	shape_put(entry, shape);
	end_entry(writer, CATALOG_SHAPE);
	return number;
}

static void end_task_entry(struct trace_writer *writer, const struct trace_task *task)
{
	const int64_t offset_ns = writer->options.time_offset_ns;
	const uint64_t numbers[] = { task->start_ns + offset_ns,
				     task->end_ns ? task->end_ns + offset_ns : 0,
				     task->pid,
				     task->tid,
				     task->parent_pid,
				     task->state,
				     task->status };

	bytes_put_string(&writer->entry, task->name);
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		bytes_put_number(&writer->entry, numbers[i]);
	end_entry(writer, CATALOG_TASK);
}

uint32_t trace_writer_add_task(struct trace_writer *writer, const struct trace_task *task)
{
	uint32_t number;

	if (writer->flight)
		return flight_add_task(writer, task);
	begin_entry(writer);
	number = put_new_number(writer, CATALOG_TASK);
	end_task_entry(writer, task);
	return number;
}

void trace_writer_update_task(struct trace_writer *writer, uint32_t number,
			      const struct trace_task *task)
{
	if (writer->flight) {
		flight_update_task(writer, number, task);
		return;
	}
	bytes_put_number(begin_entry(writer), number);
	end_task_entry(writer, task);
}

uint64_t writer_task_events(struct trace_writer *writer, uint32_t task)
{
	uint64_t count = 0;

	pthread_mutex_lock(&writer->lock);
	if (task < BYTES_COUNT(&writer->task_events, uint64_t))
		count = BYTES_ITEMS(&writer->task_events, uint64_t)[task];
	pthread_mutex_unlock(&writer->lock);
	return count;
}

void writer_set_task_events(struct trace_writer *writer, uint32_t task, uint64_t count)
{
	struct bytes *entry = begin_entry(writer);

	if (writer->flight) {
		flight_close_task(writer->flight, task);
		pthread_mutex_unlock(&writer->lock);
		return;
	}
	if (bytes_extend(&writer->task_events, ((size_t)task + 1) * sizeof(count)))
		BYTES_ITEMS(&writer->task_events, uint64_t)[task] = count;
	entry->failed |= writer->task_events.failed;
	bytes_put_number(entry, task);
	bytes_put_number(entry, count);
	end_entry(writer, CATALOG_TASK_EVENTS);
}

void trace_writer_add_skip(struct trace_writer *writer, const struct trace_skip *skip)
{
	struct bytes *entry = begin_entry(writer);

	bytes_put_string(entry, skip->name);
	bytes_put_string(entry, skip->reason);
	bytes_put_number(entry, skip->module);
	end_entry(writer, CATALOG_SKIP);
}

void trace_writer_add_change(struct trace_writer *writer, const struct trace_change *change)
{
	struct bytes *entry = begin_entry(writer);

	bytes_put_number(entry, change->time_ns + writer->options.time_offset_ns);
	bytes_put_number(entry, (uint32_t)(change->function + 1));
	bytes_put_string(entry, change->text);
	end_entry(writer, CATALOG_CHANGE);
}

void trace_writer_set_info(struct trace_writer *writer, const char *key, const char *value)
{
	struct bytes *entry = begin_entry(writer);

	bytes_put_string(entry, key);
	bytes_put_string(entry, value);
	end_entry(writer, CATALOG_INFO);
}

void trace_writer_set_sample_period(struct trace_writer *writer, uint64_t period_ns)
{
	bytes_put_number(begin_entry(writer), period_ns);
	end_entry(writer, CATALOG_SAMPLING);
}

void trace_writer_add_gap(struct trace_writer *writer, const char *text)
{
	bytes_put_string(begin_entry(writer), text);
	end_entry(writer, CATALOG_GAP);
}
