/* Takes a snapshot of a flight recorder's memory, and saves it as a trace. */
#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/flight_state.h"

#define INFO_SNAPSHOT "snapshot"

/* What a trace takes beside its catalog and its chunks, at most. */
#define OVERHEAD_BYTES 4096
#define TASK_ENTRY_BYTES 80

struct share {
	struct segment *segment;
	size_t used;
};

struct trace_snapshot {
	struct trace_writer *writer;
	uint64_t start_ns; /* as in the file */
	uint64_t end_ns; /* as the recorder counts */
	char *reason;
	struct bytes entries;
	struct bytes tasks; /* struct flight_task */
	struct bytes shares; /* struct share */
	struct bytes relics; /* the tasks', as in a segment */
};

struct trace_snapshot *trace_snapshot_take(struct trace_writer *writer, uint64_t end_ns,
					   const char *reason)
{
	struct trace_snapshot *snapshot = calloc(1, sizeof(*snapshot));
	const struct flight *flight = writer->flight;

	if (!snapshot)
		return NULL;
	pthread_mutex_lock(&writer->lock);
	*snapshot = (struct trace_snapshot){ writer, flight->start_ns, end_ns,
					     .reason = strdup(reason) };
	bytes_put(&snapshot->entries, flight->infos.data, flight->infos.size);
	bytes_put(&snapshot->entries, flight->entries.data, flight->entries.size);
	for (const struct flight_task *task = flight->tasks; task; task = task->hh.next) {
		bytes_put(&snapshot->tasks, task, sizeof(*task));
		bytes_put(&snapshot->relics, task->relic.data, task->relic.size);
	}
	for (size_t at = 0; at < segment_count(flight); at++) {
		struct segment *segment = segments_of(flight)[at];

		if (!bytes_reserve(&snapshot->shares, sizeof(struct share)))
			break;
		bytes_put(&snapshot->shares, &(struct share){ segment, segment->used },
			  sizeof(struct share));
		segment->users++;
	}
	pthread_mutex_unlock(&writer->lock);
	if (snapshot->reason && !snapshot->entries.failed && !snapshot->tasks.failed &&
	    !snapshot->shares.failed && !snapshot->relics.failed)
		return snapshot;
	trace_snapshot_free(snapshot);
	return NULL;
}

void trace_snapshot_add_gap(struct trace_snapshot *snapshot, const char *text)
{
	put_entry(&snapshot->entries, CATALOG_GAP,
		  (struct scanner){ .at = (const uint8_t *)text, .left = strlen(text) + 1 });
}

void trace_snapshot_free(struct trace_snapshot *snapshot)
{
	pthread_mutex_lock(&snapshot->writer->lock);
	for (size_t at = 0; at < BYTES_COUNT(&snapshot->shares, struct share); at++)
		flight_release(snapshot->writer->flight,
			       BYTES_ITEMS(&snapshot->shares, struct share)[at].segment);
	pthread_mutex_unlock(&snapshot->writer->lock);
	free(snapshot->reason);
	bytes_free(&snapshot->entries);
	bytes_free(&snapshot->tasks);
	bytes_free(&snapshot->shares);
	bytes_free(&snapshot->relics);
	free(snapshot);
}

/* What a task is in the file. */
struct listed_task {
	uint32_t serial;
	uint32_t number;
	const struct flight_task *kept;
	uint64_t event_count; /* 0 if none of its chunks is written */
	bool is_past_end;
};

struct saving {
	const struct trace_snapshot *snapshot;
	struct trace_window window;
	struct listed_task *tasks; /* by serial */
	size_t task_count;
	struct bytes chunks; /* a pointer to the record of each, in the order of their ends */
};

static int by_serial(const void *left, const void *right)
{
	const struct listed_task *a = left, *b = right;

	return (a->serial > b->serial) - (a->serial < b->serial);
}

static struct listed_task *find_task(const struct saving *saving, uint32_t serial)
{
	return bsearch(&(struct listed_task){ .serial = serial }, saving->tasks, saving->task_count,
		       sizeof(*saving->tasks), by_serial);
}

static const uint8_t **chunks_of(const struct saving *saving)
{
	return BYTES_ITEMS(&saving->chunks, const uint8_t *);
}

static size_t chunk_count(const struct saving *saving)
{
	return BYTES_COUNT(&saving->chunks, const uint8_t *);
}

/* A task needs the chunk that passes the end: that may be the only one to list its open frames. */
static void cut_at_end(struct saving *saving)
{
	const uint8_t **chunks = chunks_of(saving);
	size_t kept = 0;

	for (size_t at = 0; at < chunk_count(saving); at++) {
		const struct record_summary chunk = summary_at(chunks[at]);
		struct listed_task *task = find_task(saving, chunk.task);

		if (!task->is_past_end)
			chunks[kept++] = chunks[at];
		task->is_past_end |= chunk.last_ns > saving->window.end_ns;
	}
	saving->chunks.size = kept * sizeof(*chunks);
}

static bool list_all(struct saving *saving)
{
	const struct trace_snapshot *snapshot = saving->snapshot;
	const struct flight_task *tasks = BYTES_ITEMS(&snapshot->tasks, struct flight_task);
	const struct share *shares = BYTES_ITEMS(&snapshot->shares, struct share);

	saving->task_count = BYTES_COUNT(&snapshot->tasks, struct flight_task);
	saving->tasks = calloc(saving->task_count + 1, sizeof(*saving->tasks));
	if (!saving->tasks)
		return false;
	for (size_t at = 0; at < saving->task_count; at++)
		saving->tasks[at] = (struct listed_task){ tasks[at].serial, .kept = &tasks[at] };
	qsort(saving->tasks, saving->task_count, sizeof(*saving->tasks), by_serial);
	for (size_t at = 0; at < BYTES_COUNT(&snapshot->shares, struct share); at++)
		flight_list_records(&saving->chunks, shares[at].segment->data, shares[at].used);
	flight_list_records(&saving->chunks, snapshot->relics.data, snapshot->relics.size);
	flight_sort_records(&saving->chunks);
	cut_at_end(saving);
	return !saving->chunks.failed;
}

/* Whether @chunk tells which frames its task has open at the window's end, or at its own later end.
 */
static bool is_lasting(const struct saving *saving, struct record_summary chunk)
{
	const struct flight_task *task = find_task(saving, chunk.task)->kept;
	const struct trace_writer *writer = saving->snapshot->writer;

	return chunk.last_ns > saving->window.end_ns ||
	       (chunk.first_event == task->last_chunk &&
		flight_task_end_ns(writer, task) >=
			MAX(saving->window.start_ns, chunk.last_ns + writer->options.time_unit_ns));
}

static size_t file_bytes(struct record_summary chunk)
{
	return room_of(chunk) + sizeof(struct index_entry);
}

static bool pay(uint64_t *room, size_t size)
{
	if (size > *room)
		return false;
	*room -= size;
	return true;
}

/*
 * Moves the window's start on until its chunks fit in @room bytes, and leaves out the others. Those
 * that last have @reserve more, so that idle threads and the latest events do not push each other
 * out. Returns whether anything is lost.
 */
static bool fit_chunks(struct saving *saving, uint64_t room, uint64_t reserve)
{
	const uint8_t **chunks = chunks_of(saving);
	size_t first = chunk_count(saving);
	bool is_short = false;

	for (size_t left = first; left; left--) {
		const struct record_summary chunk = summary_at(chunks[left - 1]);
		const bool lasts = is_lasting(saving, chunk);

		if (!lasts && chunk.last_ns < saving->window.start_ns)
			continue;
		if ((lasts && pay(&reserve, file_bytes(chunk))) || pay(&room, file_bytes(chunk))) {
			chunks[--first] = chunks[left - 1];
			continue;
		}
		saving->window.start_ns = MAX(saving->window.start_ns, chunk.last_ns + 1);
		is_short = true;
	}
	saving->chunks.size -= first * sizeof(*chunks);
	if (first)
		memmove((void *)chunks, (const void *)(chunks + first), saving->chunks.size);
	return is_short;
}

/* The same for @room in all, of which the chunks that last get half if they need it. */
static bool fit_strictly(struct saving *saving, uint64_t room)
{
	uint64_t reserve = 0;

	for (size_t at = 0; at < chunk_count(saving); at++) {
		const struct record_summary chunk = summary_at(chunks_of(saving)[at]);

		reserve += is_lasting(saving, chunk) ? file_bytes(chunk) : 0;
	}
	reserve = MIN(reserve, room / 2);
	return fit_chunks(saving, room - reserve, reserve);
}

/* The catalog's size is guessed from above, unless that would leave next to nothing. */
static uint64_t room_for_chunks(const struct saving *saving, int fd)
{
	const struct trace_snapshot *snapshot = saving->snapshot;
	uint64_t room =
		MIN(trace_disk_room(fd, 0), snapshot->writer->options.max_bytes ?: UINT64_MAX);
	uint64_t others =
		OVERHEAD_BYTES + snapshot->entries.size + saving->task_count * TASK_ENTRY_BYTES;

	return room - MIN(others, room / 4 * 3);
}

static uint32_t put_task(struct trace_writer *file, const struct flight_task *task, uint64_t end_ns)
{
	struct trace_task about = task->about;

	about.name = task->name;
	if (!task->closed || about.end_ns > end_ns) {
		about.end_ns = MAX(end_ns, about.start_ns);
		about.state = TASK_RUNNING;
		about.status = 0;
	}
	return trace_writer_add_task(file, &about);
}

static bool is_in_file(const struct listed_task *task)
{
	return task->event_count || !task->kept->closed;
}

/* In the order of their starts. */
static void put_tasks(struct trace_writer *file, const struct saving *saving)
{
	const struct flight_task *tasks = BYTES_ITEMS(&saving->snapshot->tasks, struct flight_task);

	for (size_t at = 0; at < saving->task_count; at++)
		saving->tasks[at].event_count = 0;
	for (size_t at = 0; at < chunk_count(saving); at++) {
		const struct record_summary chunk = summary_at(chunks_of(saving)[at]);

		find_task(saving, chunk.task)->event_count = chunk.first_event + chunk.event_count;
	}
	for (size_t at = 0; at < saving->task_count; at++) {
		struct listed_task *task = find_task(saving, tasks[at].serial);

		if (is_in_file(task))
			task->number = put_task(file, &tasks[at], saving->snapshot->end_ns);
	}
}

static int write_file(const struct saving *saving, int fd)
{
	const struct trace_snapshot *snapshot = saving->snapshot;
	struct trace_writer_options options = snapshot->writer->options;
	struct trace_writer *file;

	options.flight_bytes = 0;
	options.window = saving->window;
	file = trace_writer_create(fd, &options);
	if (!file)
		return -errno;
	writer_copy_entries(file, scanner_of(&snapshot->entries));
	trace_writer_set_info(file, INFO_SNAPSHOT, snapshot->reason);
	put_tasks(file, saving);
	for (size_t at = 0; at < chunk_count(saving); at++) {
		const uint8_t *record = chunks_of(saving)[at];
		struct record_summary chunk = summary_at(record);

		chunk.task = find_task(saving, chunk.task)->number;
		writer_copy_chunk(file, &chunk, record + sizeof(struct record_header));
	}
	for (size_t at = 0; at < saving->task_count; at++)
		if (is_in_file(&saving->tasks[at]))
			writer_set_task_events(file, saving->tasks[at].number,
					       saving->tasks[at].event_count);
	return trace_writer_finish(file);
}

/* The room is a guess, and others write to the disk too: a file that was empty gets more tries. */
static int write_what_fits(struct saving *saving, int fd, bool *shortened)
{
	struct stat about;
	const bool was_empty = !fstat(fd, &about) && S_ISREG(about.st_mode) && !about.st_size;

	for (uint64_t room = room_for_chunks(saving, fd);;) {
		int error;

		*shortened |= fit_strictly(saving, room);
		if (*shortened &&
		    (!saving->chunks.size || saving->window.start_ns > saving->window.end_ns))
			return -ENOSPC;
		error = write_file(saving, fd);
		if ((error != -ENOSPC && error != -EFBIG) || !was_empty || !saving->chunks.size)
			return error;
		room = MIN(room, (uint64_t)lseek(fd, 0, SEEK_CUR)) / 8 * 7;
		if (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET))
			return error;
	}
}

int trace_snapshot_save(const struct trace_snapshot *snapshot, int fd, bool *shortened)
{
	const struct trace_writer_options *options = &snapshot->writer->options;
	struct saving saving = { snapshot,
				 .window = { snapshot->start_ns,
					     snapshot->end_ns + options->time_offset_ns, 0 } };
	int error = -ENOMEM;

	*shortened = false;
	if (!snapshot->entries.failed && list_all(&saving)) {
		fit_chunks(&saving, options->flight_bytes, UINT64_MAX);
		error = write_what_fits(&saving, fd, shortened);
	}
	free(saving.tasks);
	bytes_free(&saving.chunks);
	return error;
}
