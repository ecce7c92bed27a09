/* What the writer shares with its streams. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "format/assistant.h"
#include "format/packer.h"
#include "format/writer.h"

struct trace_writer {
	int fd;
	struct trace_writer_options options;
	atomic_int error;
	atomic_size_t stream_count;
	atomic_size_t stream_capacity; /* events that all streams together have room for */
	struct assistant assistant;

	pthread_mutex_t lock; /* guards all below */
	bool broken; /* a write failed, so the file's end is unknown */
	uint64_t offset;
	uint64_t disk_check_offset; /* look at the disk again before passing this */
	uint64_t last_index;
	uint64_t settled_offset; /* the end of the last RECORD_SETTLED */
	uint32_t counts[CATALOG_KINDS];
	struct bytes entry; /* the catalog entry being built */
	struct bytes catalog; /* entries not yet written */
	struct bytes index; /* struct index_entry, for each record since the last index */
	struct bytes task_events; /* uint64_t for each task: the events of its closed streams */
	struct flight *flight; /* NULL if it writes a file */
	struct packer packer;
	struct packer *idle_packers;
};

void writer_fail(struct trace_writer *writer, int error);

/* Writes the entries that have been gathered. The caller holds the lock. */
void writer_put_catalog(struct trace_writer *writer);

/* Compresses @columns on the calling thread, and writes them after the task's earlier chunks. */
void writer_put_chunk(struct trace_writer *writer, struct record_summary *summary,
		      const struct bytes columns[COLUMN_COUNT]);

struct record_header window_record(struct trace_window window);

/* These take what another writer has made. */
void writer_copy_entries(struct trace_writer *writer, struct scanner entries);
void writer_copy_chunk(struct trace_writer *writer, struct record_summary *summary,
		       const void *payload);

static inline void put_entry(struct bytes *entries, uint64_t kind, struct scanner fields)
{
	bytes_put_number(entries, kind);
	bytes_put_number(entries, fields.left);
	bytes_put(entries, fields.at, fields.left);
}

/* How many events @task had when its last stream was closed. */
uint64_t writer_task_events(struct trace_writer *writer, uint32_t task);
void writer_set_task_events(struct trace_writer *writer, uint32_t task, uint64_t count);
