/* Opens a trace: checks its header, loads its catalog, and sorts its chunks by task. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "format/reader_state.h"

bool trace_file_is_trace(int fd)
{
	struct file_header header;

	return read_exactly(fd, &header, offsetof(struct file_header, version), 0) &&
	       header.magic == FILE_MAGIC && !memcmp(header.name, FORMAT_NAME, sizeof(header.name));
}

/* Returns 0 or a positive error number. */
static int check_file(struct trace_reader *reader)
{
	struct file_header header;
	struct stat status;

	if (fstat(reader->fd, &status))
		return errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
	if (!trace_file_is_trace(reader->fd))
		return status.st_size ? EMEDIUMTYPE : ENODATA;
	if (!read_exactly(reader->fd, &header, sizeof(header), 0))
		return EBADMSG;
	if (header.version > FORMAT_VERSION)
		return EPROTONOSUPPORT;
	if (header.checksum != header_checksum(&header, sizeof(header)) || !header.time_unit_ns)
		return EBADMSG;
	reader->file_bytes = MIN(reader->file_bytes, (uint64_t)status.st_size);
	reader->time_unit_ns = header.time_unit_ns;
	return 0;
}

static int order(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_offset(const void *a, const void *b)
{
	return order(((const struct index_entry *)a)->offset,
		     ((const struct index_entry *)b)->offset);
}

static int by_task(const void *a, const void *b)
{
	const struct record_summary *left = &((const struct index_entry *)a)->summary;
	const struct record_summary *right = &((const struct index_entry *)b)->summary;

	return left->task != right->task ? order(left->task, right->task) :
					   order(left->first_event, right->first_event);
}

static void sort_records(struct trace_reader *reader, int (*compare)(const void *, const void *))
{
	if (reader->records.size)
		qsort(reader->records.data, BYTES_COUNT(&reader->records, struct index_entry),
		      sizeof(struct index_entry), compare);
}

static bool is_plausible(const struct trace_reader *reader, const struct record_summary *chunk)
{
	return chunk->task < reader->catalog.task_count && chunk->event_count &&
	       chunk->event_count <= CHUNK_EVENT_LIMIT && chunk->first_ns <= chunk->last_ns &&
	       chunk->last_ns <= INT64_MAX && chunk->first_event <= INT64_MAX;
}

/* Adds @chunk to its task's extent, unless it contradicts those before it. */
static bool extend(struct trace_extent *extent, const struct record_summary *chunk, size_t number)
{
	if (chunk->first_event < extent->event_count || chunk->first_ns < extent->last_ns)
		return false;
	if (!extent->chunk_count++) {
		extent->first_chunk = number;
		extent->first_ns = chunk->first_ns;
	}
	extent->event_count = chunk->first_event + chunk->event_count;
	extent->last_ns = chunk->last_ns;
	extent->bytes += sizeof(struct record_header) + chunk->payload_bytes;
	return true;
}

/* Keeps only the chunks among the records, and sums them up for each task. */
static void arrange_chunks(struct trace_reader *reader)
{
	struct index_entry *records = BYTES_ITEMS(&reader->records, struct index_entry);
	struct trace_extent *extents =
		BYTES_ITEMS(&reader->lists[CATALOG_TASK_EVENTS], struct trace_extent);
	struct trace_catalog *catalog = &reader->catalog;
	uint64_t expected_events = 0, found_events = 0;
	size_t kept = 0;

	sort_records(reader, by_task);
	for (size_t i = 0; i < BYTES_COUNT(&reader->records, *records); i++) {
		const struct record_summary chunk = records[i].summary;

		if (chunk.kind != RECORD_CHUNK || records[i].offset < reader->window.first_offset)
			continue;
		if (!is_plausible(reader, &chunk) || !extend(&extents[chunk.task], &chunk, kept)) {
			reader->damage.unreadable_bytes += chunk.payload_bytes;
			continue;
		}
		catalog->first_ns = kept ? MIN(catalog->first_ns, chunk.first_ns) : chunk.first_ns;
		catalog->switches_stacks |= chunk.flags & CHUNK_SWITCHES_STACKS;
		found_events += chunk.event_count;
		records[kept++] = records[i];
	}
	reader->records.size = kept * sizeof(*records);
	for (uint32_t task = 0; task < catalog->task_count; task++) {
		struct trace_extent *extent = &extents[task];

		if (reader->window.start_ns && extent->chunk_count)
			extent->dropped_events = records[extent->first_chunk].summary.first_event;
		else if (reader->window.start_ns)
			extent->dropped_events = extent->event_count = extent->missing_at_end;
		if (extent->dropped_events)
			extent->first_ns = MIN(extent->first_ns, reader->window.start_ns);
		extent->complete &= extent->missing_at_end == extent->event_count;
		extent->missing_at_end -= MIN(extent->missing_at_end, extent->event_count);
		expected_events +=
			extent->event_count + extent->missing_at_end - extent->dropped_events;
	}
	catalog->window = reader->window;
	catalog->first_ns = MAX(catalog->first_ns, reader->window.start_ns);
	reader->damage.missing_events = expected_events - found_events;
}

static int load(struct trace_reader *reader)
{
	int error = check_file(reader);

	if (error)
		return error;
	reader_find_records(reader);
	sort_records(reader, by_offset);
	if (reader->records.failed || !reader_load_catalog(reader))
		return ENOMEM;
	arrange_chunks(reader);
	return 0;
}

bool trace_reader_grow(struct trace_reader *reader)
{
	struct trace_extent *extents =
		BYTES_ITEMS(&reader->lists[CATALOG_TASK_EVENTS], struct trace_extent);
	struct stat status;

	if (fstat(reader->fd, &status) || (uint64_t)status.st_size <= reader->file_bytes)
		return true;
	reader->file_bytes = (uint64_t)status.st_size;
	/* Back to what the catalog said of each. */
	for (uint32_t task = 0; task < reader->catalog.task_count; task++) {
		struct trace_extent *extent = &extents[task];
		bool is_counted = extent->complete || extent->missing_at_end;

		*extent = (struct trace_extent){
			.missing_at_end =
				is_counted ? extent->event_count + extent->missing_at_end : 0,
			.complete = extent->complete,
		};
	}
	reader_scan_on(reader);
	if (reader->records.failed || !reader_load_catalog(reader))
		return false;
	arrange_chunks(reader);
	return true;
}

struct trace_reader *trace_reader_open(int fd)
{
	return trace_reader_open_part(fd, UINT64_MAX);
}

struct trace_reader *trace_reader_open_part(int fd, uint64_t bytes)
{
	struct trace_reader *reader = calloc(1, sizeof(*reader));
	int error;

	if (!reader)
		return NULL;
	reader->fd = fd;
	reader->file_bytes = bytes;
	error = load(reader);
	if (!error)
		return reader;
	trace_reader_close(reader);
	errno = error;
	return NULL;
}

void trace_reader_close(struct trace_reader *reader)
{
	for (size_t i = 0; i < BYTES_COUNT(&reader->texts, struct bytes); i++)
		bytes_free(&BYTES_ITEMS(&reader->texts, struct bytes)[i]);
	for (size_t i = 0; i < BYTES_COUNT(&reader->lists[CATALOG_SHAPE], struct value_shape); i++)
		free((void *)BYTES_ITEMS(&reader->lists[CATALOG_SHAPE], struct value_shape)[i]
			     .fields);
	for (size_t kind = 0; kind < CATALOG_KINDS; kind++)
		bytes_free(&reader->lists[kind]);
	bytes_free(&reader->texts);
	bytes_free(&reader->records);
	unpacker_free(&reader->unpacker);
	free(reader);
}

void trace_reader_on_no_memory(struct trace_reader *reader, void (*handler)(void))
{
	reader->on_no_memory = handler;
}

void trace_reader_ignore_values(struct trace_reader *reader, bool ignore)
{
	reader->ignores_values = ignore;
}

const struct trace_catalog *trace_reader_catalog(const struct trace_reader *reader)
{
	return &reader->catalog;
}

const struct trace_damage *trace_reader_damage(const struct trace_reader *reader)
{
	return &reader->damage;
}

size_t trace_reader_find_chunk(const struct trace_reader *reader, uint32_t task, uint64_t time_ns)
{
	const struct trace_extent *extent = &reader->catalog.extents[task];
	size_t low = extent->first_chunk, high = low + extent->chunk_count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (reader_chunk(reader, middle)->summary.first_ns < time_ns)
			low = middle;
		else
			high = middle;
	}
	return low;
}
