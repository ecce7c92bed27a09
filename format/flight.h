/*
 * A writer with flight_bytes writes no file. It keeps its catalog and its latest chunks in memory,
 * and a snapshot of those can be saved as a trace, on any thread, while it goes on.
 */
#pragma once

#include "format/writer.h"

#define FLIGHT_SMALLEST_BYTES (64u << 10)

struct trace_snapshot;

/* Drops nothing from now until trace_flight_let_go(), unless it has grown by its size and by 64 MB.
 */
void trace_flight_hold(struct trace_writer *writer);
void trace_flight_let_go(struct trace_writer *writer);

/* Whether snapshots that are yet to be saved keep that much memory to themselves. */
bool trace_flight_is_burdened(struct trace_writer *writer);

/*
 * Takes what the streams have written, up to @end_ns, for @reason. Call trace_stream_restate() on
 * each first. Returns NULL if memory ran out. It must be freed before the writer is finished.
 */
struct trace_snapshot *trace_snapshot_take(struct trace_writer *writer, uint64_t end_ns,
					   const char *reason);

/* A gap that holds as of this snapshot, and is not to stay in the writer. */
void trace_snapshot_add_gap(struct trace_snapshot *snapshot, const char *text);

/*
 * Writes a trace to @fd. If the disk or the writer's max_bytes leaves too little room, the oldest
 * events stay out, and @shortened says so. Returns 0 or a negative errno.
 */
int trace_snapshot_save(const struct trace_snapshot *snapshot, int fd, bool *shortened);
void trace_snapshot_free(struct trace_snapshot *snapshot);
