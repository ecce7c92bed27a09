/* Puts records into the file: the catalog, chunks and the index, within the room that there is. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "format/flight_state.h"

#define INDEX_BATCH_ENTRIES 1024

/* Kept for the last lines of the catalog, which say why the trace stops. */
#define LAST_WORDS_BYTES 2048

#define DISK_CHECK_BYTES (8u << 20)

void writer_fail(struct trace_writer *writer, int error)
{
	int none = 0;

	atomic_compare_exchange_strong(&writer->error, &none, error);
}

int trace_writer_error(const struct trace_writer *writer)
{
	return atomic_load_explicit(&writer->error, memory_order_relaxed);
}

static void write_bytes(struct trace_writer *writer, const void *data, size_t size)
{
	for (size_t done = 0; done < size && !writer->broken;) {
		ssize_t written = TEMP_FAILURE_RETRY(
			write(writer->fd, (const char *)data + done, size - done));

		if (written <= 0) {
			writer_fail(writer, written ? -errno : -EIO);
			writer->broken = true;
			return;
		}
		done += (size_t)written;
	}
	writer->offset += size;
}

/* The most that the index and the end can take, after two more records. */
static size_t ending_bytes(const struct trace_writer *writer)
{
	return ZSTD_compressBound(writer->index.size + 2 * sizeof(struct index_entry)) +
	       2 * sizeof(struct record_header);
}

static bool within_limit(const struct trace_writer *writer, size_t size)
{
	return !writer->options.max_bytes || writer->offset + size <= writer->options.max_bytes;
}

static bool disk_has_room(struct trace_writer *writer, size_t size)
{
	uint64_t room;

	if (writer->offset + size <= writer->disk_check_offset)
		return true;
	room = trace_disk_room(writer->fd, writer->offset);
	if (room < size)
		return false;
	/* Others write to the disk too. */
	writer->disk_check_offset = writer->offset + MIN(room / 4, DISK_CHECK_BYTES);
	return true;
}

/* Whether a record may be written and still leave room to finish. */
static bool admit(struct trace_writer *writer, const struct bytes *record)
{
	size_t size = record->size + ending_bytes(writer) + LAST_WORDS_BYTES;

	if (record->failed)
		writer_fail(writer, -ENOMEM);
	else if (!within_limit(writer, size))
		writer_fail(writer, -EFBIG);
	else if (!disk_has_room(writer, size))
		writer_fail(writer, -ENOSPC);
	return !trace_writer_error(writer);
}

static void write_indexed(struct trace_writer *writer, const struct record_summary *summary,
			  const struct bytes *record)
{
	struct index_entry entry = { writer->offset, *summary };

	bytes_put(&writer->index, &entry, sizeof(entry));
	write_bytes(writer, record->data, record->size);
}

/* Packs a record of one frame, or of none. It lasts until the next call. */
static const struct bytes *pack(struct trace_writer *writer, struct record_summary *summary,
				const struct bytes *content)
{
	packer_begin(&writer->packer);
	if (content) {
		writer->packer.record.failed |= content->failed;
		packer_add_frame(&writer->packer, content->data, content->size, PACK_REPEATS);
	}
	packer_end(&writer->packer, summary);
	return &writer->packer.record;
}

/* Writes a piece of the index, or the end. Each points to the piece before it. */
static void write_link(struct trace_writer *writer, enum record_kind kind)
{
	struct record_summary summary = {
		.kind = kind,
		.flags = kind == RECORD_END && trace_writer_error(writer) ? END_STOPPED_EARLY : 0,
		.previous_index = writer->last_index,
	};
	const struct bytes *record =
		pack(writer, &summary, kind == RECORD_INDEX ? &writer->index : NULL);

	if (record->failed)
		writer_fail(writer, -ENOMEM);
	else if (!within_limit(writer, record->size))
		writer_fail(writer, -EFBIG);
	else {
		writer->last_index = writer->offset;
		writer->index.size = 0;
		write_bytes(writer, record->data, record->size);
	}
}

static void write_record(struct trace_writer *writer, const struct record_summary *summary,
			 const struct bytes *record)
{
	if (!admit(writer, record))
		return;
	write_indexed(writer, summary, record);
	if (BYTES_COUNT(&writer->index, struct index_entry) >= INDEX_BATCH_ENTRIES)
		write_link(writer, RECORD_INDEX);
}

void writer_put_catalog(struct trace_writer *writer)
{
	struct record_summary summary = { .kind = RECORD_CATALOG };

	if (!writer->catalog.size || trace_writer_error(writer))
		return;
	write_record(writer, &summary, pack(writer, &summary, &writer->catalog));
	writer->catalog.size = 0;
}

static void write_start(struct trace_writer *writer)
{
	const struct record_header window = window_record(writer->options.window);
	const struct file_header header = file_header_of(
		writer->options.window.end_ns ? FORMAT_VERSION : FORMAT_VERSION_OF_WHOLE_CALLS,
		writer->options.time_unit_ns);

	if (!within_limit(writer, sizeof(header) + ending_bytes(writer))) {
		writer_fail(writer, -EFBIG);
		return;
	}
	write_bytes(writer, &header, sizeof(header));
	if (writer->options.window.end_ns)
		write_bytes(writer, &window, sizeof(window));
}

struct trace_writer *trace_writer_create(int fd, const struct trace_writer_options *options)
{
	struct trace_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->fd = fd;
	writer->options = *options;
	writer->options.time_unit_ns = MAX(options->time_unit_ns, 1);
	writer->options.time_offset_ns -= options->time_offset_ns % writer->options.time_unit_ns;
	if (!options->flight_bytes)
		write_start(writer);
	else if (!(writer->flight = calloc(1, sizeof(*writer->flight))))
		writer_fail(writer, -ENOMEM);
	if (trace_writer_error(writer)) {
		int error = -trace_writer_error(writer);

		free(writer);
		errno = error;
		return NULL;
	}
	pthread_mutex_init(&writer->lock, NULL);
	assistant_init(&writer->assistant);
	return writer;
}

void trace_writer_settle(struct trace_writer *writer, uint64_t time_ns)
{
	struct record_summary summary = { .kind = RECORD_SETTLED,
					  .last_ns = time_ns + writer->options.time_offset_ns };

	pthread_mutex_lock(&writer->lock);
	writer_put_catalog(writer);
	if (writer->offset != writer->settled_offset && admit(writer, pack(writer, &summary, NULL)))
		write_bytes(writer, writer->packer.record.data, writer->packer.record.size);
	writer->settled_offset = writer->offset;
	pthread_mutex_unlock(&writer->lock);
}

/* There come to be as many packers as threads that compress at once. */
static struct packer *take_packer(struct trace_writer *writer)
{
	struct packer *packer;

	pthread_mutex_lock(&writer->lock);
	packer = writer->idle_packers;
	if (packer)
		writer->idle_packers = packer->next_idle;
	pthread_mutex_unlock(&writer->lock);
	return packer ? packer : calloc(1, sizeof(*packer));
}

void writer_put_chunk(struct trace_writer *writer, struct record_summary *summary,
		      const struct bytes columns[COLUMN_COUNT])
{
	struct packer *packer = take_packer(writer);

	if (!packer) {
		writer_fail(writer, -ENOMEM);
		return;
	}
	packer_begin(packer);
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		packer->record.failed |= columns[i].failed;
		if (i >= COLUMN_VALUE_HEADS && !columns[COLUMN_VALUE_HEADS].size)
			continue;
		packer_add_frame(packer, columns[i].data, columns[i].size,
				 i == COLUMN_DELTAS ? PACK_NOISE : PACK_REPEATS);
	}
	packer_end(packer, summary);
	if (columns != writer->assistant.columns)
		assistant_await(&writer->assistant, summary->task);

	pthread_mutex_lock(&writer->lock);
	writer_put_catalog(writer);
	if (writer->flight)
		flight_keep_chunk(writer, &packer->record);
	else
		write_record(writer, summary, &packer->record);
	packer->next_idle = writer->idle_packers;
	writer->idle_packers = packer;
	pthread_mutex_unlock(&writer->lock);
}

void writer_copy_chunk(struct trace_writer *writer, struct record_summary *summary,
		       const void *payload)
{
	pthread_mutex_lock(&writer->lock);
	writer_put_catalog(writer);
	packer_begin(&writer->packer);
	bytes_put(&writer->packer.record, payload, summary->payload_bytes);
	packer_end(&writer->packer, summary);
	write_record(writer, summary, &writer->packer.record);
	pthread_mutex_unlock(&writer->lock);
}

/* Uses the room that admit() has kept. */
static void write_ending(struct trace_writer *writer)
{
	struct record_summary summary = { .kind = RECORD_CATALOG };
	const struct bytes *record;

	writer_put_catalog(writer);
	if (writer->catalog.size) {
		record = pack(writer, &summary, &writer->catalog);
		if (!record->failed && within_limit(writer, record->size + ending_bytes(writer)))
			write_indexed(writer, &summary, record);
	}
	write_link(writer, RECORD_INDEX);
	if (!writer->index.size)
		write_link(writer, RECORD_END);
}

int trace_writer_finish(struct trace_writer *writer)
{
	int error;

	assistant_dismiss(&writer->assistant);
	if (writer->flight)
		flight_destroy(writer->flight);
	else
		write_ending(writer);
	error = trace_writer_error(writer);
	while (writer->idle_packers) {
		struct packer *packer = writer->idle_packers;

		writer->idle_packers = packer->next_idle;
		packer_free(packer);
		free(packer);
	}
	packer_free(&writer->packer);
	bytes_free(&writer->entry);
	bytes_free(&writer->catalog);
	bytes_free(&writer->index);
	bytes_free(&writer->task_events);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
	return error;
}
