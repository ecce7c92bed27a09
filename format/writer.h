/*
 * Writes a trace. Any thread may call these at any time, but a stream serves one at a time.
 *
 * The first failure sticks: nothing more is written, and what came before still opens.
 */
#pragma once

#include <stddef.h>

#include "format/batch.h"
#include "format/trace.h"

struct trace_writer;
struct trace_stream;

struct trace_writer_options {
	uint32_t time_unit_ns; /* times are kept as whole multiples of this */
	uint64_t max_bytes; /* 0 for no limit */
	int64_t time_offset_ns; /* is added to every time */
	uint64_t flight_bytes; /* 0, or see format/flight.h */
	struct trace_window window; /* the trace has one unless its end is 0 */
};

/* How much more may go into the file @fd, of @used_bytes, before the disk is nearly full. */
uint64_t trace_disk_room(int fd, uint64_t used_bytes);

/* Changes the window of a trace that has one, which may still be growing. */
bool trace_file_set_window(int fd, struct trace_window window);

/* Starts a trace on @fd, which stays the caller's. Returns NULL with errno set on failure. */
struct trace_writer *trace_writer_create(int fd, const struct trace_writer_options *options);

/*
 * Returns 0, -EFBIG once max_bytes would be passed, -ENOSPC once the disk is nearly full, or the
 * error of a failed write. The first two keep room for trace_writer_finish().
 */
int trace_writer_error(const struct trace_writer *writer);

/* These return the new number. It reaches the file before any chunk that uses it. */
uint32_t trace_writer_add_module(struct trace_writer *writer, const struct trace_module *module);
uint32_t trace_writer_add_function(struct trace_writer *writer,
				   const struct trace_function *function);
uint32_t trace_writer_add_task(struct trace_writer *writer, const struct trace_task *task);
uint32_t trace_writer_add_shape(struct trace_writer *writer, const struct value_shape *shape);
uint32_t trace_writer_add_frame(struct trace_writer *writer, const struct trace_frame *frame);

void trace_writer_update_task(struct trace_writer *writer, uint32_t number,
			      const struct trace_task *task);
void trace_writer_add_skip(struct trace_writer *writer, const struct trace_skip *skip);
void trace_writer_add_change(struct trace_writer *writer, const struct trace_change *change);

/* A line of `weft info`. Lines keep the order of first mention; a later value replaces. */
void trace_writer_set_info(struct trace_writer *writer, const char *key, const char *value);

/* Says that the events are samples: see trace_sample_period_ns(). */
void trace_writer_set_sample_period(struct trace_writer *writer, uint64_t period_ns);

/* Something that the trace lacks, as a sentence that every reading command shows. */
void trace_writer_add_gap(struct trace_writer *writer, const char *text);

/* Tells a reader that follows the file that all streams are flushed, up to @time_ns. */
void trace_writer_settle(struct trace_writer *writer, uint64_t time_ns);

/* Writes the index and frees the writer, whose streams must be closed. Returns its error. */
int trace_writer_finish(struct trace_writer *writer);

/* The events of one task. Memory grows with what it holds, within a budget that all share. */
struct trace_stream *trace_stream_open(struct trace_writer *writer, uint32_t task);

/* While @hurry holds, a thread of the writer's own takes chunks that fill up off their streams. */
void trace_writer_hurry(struct trace_writer *writer, bool hurry);

/* Each chunk that fills up is compressed and written; if not by that thread, by the calling one. */
void trace_stream_append(struct trace_stream *stream, const struct event *events, size_t count);
void trace_stream_append_batch(struct trace_stream *stream, const struct batch *batch);

/* Writes what it holds as a short chunk. The last event must have all its values by now. */
void trace_stream_flush(struct trace_stream *stream);

/* The same, but writes a chunk even without new events, if that has open frames to list. */
void trace_stream_restate(struct trace_stream *stream);

/* Flushes and frees. */
void trace_stream_close(struct trace_stream *stream);
