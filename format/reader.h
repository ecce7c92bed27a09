/* Opens a trace and tells what it holds. Nothing in the file is trusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "format/trace.h"
#include "format/value.h"

struct trace_reader;

struct trace_info {
	const char *key;
	const char *value;
};

/* What the file holds of one task. */
struct trace_extent {
	size_t first_chunk; /* chunks are numbered by task, then by time */
	size_t chunk_count;
	uint64_t event_count;
	uint64_t dropped_events; /* the first of those, which lay before the window */
	uint64_t missing_at_end; /* events that are known to have followed the last chunk */
	uint64_t bytes;
	uint64_t first_ns;
	uint64_t last_ns;
	bool complete; /* its last event is in the file */
};

/*
 * Every number in here is valid, and no string is NULL: whatever damage took is replaced by
 * something called TRACE_UNKNOWN_NAME. The last module and the last function are always such.
 */
struct trace_catalog {
	const struct trace_module *modules;
	const struct trace_function *functions;
	const struct trace_task *tasks;
	const struct trace_extent *extents; /* one for each task */
	const struct trace_skip *skips;
	const struct trace_change *changes;
	const struct trace_info *infos;
	const char *const *gaps;
	const struct value_shape *shapes; /* one that damage took has no fields */
	const struct trace_frame *frames;
	uint32_t frame_count; /* with frame 0; or 0 */
	uint32_t module_count;
	uint32_t function_count;
	uint32_t task_count;
	uint32_t shape_count;
	size_t skip_count;
	size_t change_count;
	size_t info_count;
	size_t gap_count;
	uint64_t first_ns; /* of all events */
	uint64_t settled_ns; /* of an unfinished trace: until when no event is still to come */
	uint64_t generation; /* changes when the trace has grown */
	struct trace_window window;
	bool switches_stacks; /* some call is suspended or resumed */
};

#define TRACE_UNKNOWN_NAME "<unknown>"

/* What has been found wrong so far. Damage inside a chunk shows only when that is read. */
struct trace_damage {
	bool unfinished; /* the file has no end: still being written, or cut short */
	bool stopped_early; /* its writer ran out of room */
	bool catalog_damaged; /* names may be missing */
	uint64_t unreadable_bytes;
	uint64_t missing_events; /* at least */
};

/* Whether the file starts as a trace of any version does. */
bool trace_file_is_trace(int fd);

/*
 * @fd stays the caller's, and must stay open. Returns NULL with errno set: EISDIR, ESPIPE for what
 * else is no regular file, ENODATA if it is empty, EMEDIUMTYPE if it is no trace, EPROTONOSUPPORT
 * for a newer version, EBADMSG for a damaged file header, or the error of a failed call.
 */
struct trace_reader *trace_reader_open(int fd);

/* The same for a growing trace, as it was when it had so many @bytes. */
struct trace_reader *trace_reader_open_part(int fd, uint64_t bytes);
void trace_reader_close(struct trace_reader *reader);

/* A cursor calls @handler when memory runs out. If that returns, the chunk counts as damaged. */
void trace_reader_on_no_memory(struct trace_reader *reader, void (*handler)(void));

/*
 * Takes in what has been written since. The catalog's lists move, and new items take the places of
 * the unknown ones. Returns false if memory ran out.
 */
bool trace_reader_grow(struct trace_reader *reader);

/* Whether new cursors leave values out, which spares decompressing them. None may be open. */
void trace_reader_ignore_values(struct trace_reader *reader, bool ignore);

const struct trace_catalog *trace_reader_catalog(const struct trace_reader *reader);
const struct trace_damage *trace_reader_damage(const struct trace_reader *reader);

/*
 * The CPU time that one sample stands for; 0 if calls were traced rather than sampled.
 *
 * A sample is its stack, entered and left as ordinary calls are, and open for exactly one period.
 * Samples that follow each other keep their common outer frames open. So the total and self time of
 * a function, a tree node or a task are its samples times the period: see trace_sample_count(). An
 * entry is no call: counts of entries, and the least, greatest or mean of their times, mean
 * nothing. A stack whose root is unknown hangs under a frame with FUNCTION_CUT.
 */
uint64_t trace_sample_period_ns(const struct trace_reader *reader);

/* How many samples make up a total or self time. Only a range can leave a part of one. */
static inline uint64_t trace_sample_count(uint64_t time_ns, uint64_t period_ns)
{
	return (time_ns + period_ns / 2) / period_ns;
}

/* The last chunk of @task that starts before @time_ns, or else its first. */
size_t trace_reader_find_chunk(const struct trace_reader *reader, uint32_t task, uint64_t time_ns);

/*
 * Cuts the time from @start_ns to @end_ns into at most @wanted stretches with about as many events
 * each, but into none so short that seeking would cost much. Stores their last moments, and returns
 * how many there are.
 */
size_t trace_reader_divide(const struct trace_reader *reader, uint64_t start_ns, uint64_t end_ns,
			   size_t wanted, uint64_t *ends_ns);

/* A view of @reader for another thread's cursors; NULL if memory ran out. */
struct trace_reader *trace_reader_share(const struct trace_reader *reader);

/* Frees such a view. Returns whether it came upon damage, which the reader itself has not seen. */
bool trace_reader_unshare(struct trace_reader *view);
