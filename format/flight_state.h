/* What a flight recorder's memory shares with the writer and with its snapshots. */
#pragma once

#include <uthash.h>

#include "format/flight.h"
#include "format/ring.h"
#include "format/writer_state.h"

/* A mapping that is filled with chunk records, and dropped whole. Snapshots share it. */
struct segment {
	size_t size; /* of the mapping */
	size_t used; /* of the data */
	size_t users;
	uint64_t earliest_ns, latest_ns; /* of its chunks' ends */
	uint8_t data[];
};

/* It is forgotten once it has ended and has no chunk left. */
struct flight_task {
	uint32_t serial; /* what the recorder knows it by */
	bool closed;
	size_t chunk_count; /* in segments */
	uint64_t last_chunk; /* the first event of its latest */
	struct trace_task about;
	char name[TASK_NAME_BYTES + 1];

	/* Its last chunk, if that is too old but lists frames that were open until a later end. */
	struct bytes relic;
	struct flight_task *next_with_relic;
	UT_hash_handle hh;
};

/* The writer's lock guards it. */
struct flight {
	struct bytes segments; /* a pointer to each; the last is being filled */
	size_t bytes; /* of those, and of the tasks that have ended and have chunks there */
	size_t mapped_bytes; /* with the segments that only snapshots use */
	bool holds;
	uint64_t start_ns; /* no event from then on has been dropped */
	struct flight_task *tasks; /* in the order of their starts */
	struct flight_task *with_relics;
	uint32_t next_serial;
	struct bytes entries; /* of the catalog, as in a record; but for tasks and for */
	struct bytes infos; /* these, of which only the latest for each key is kept */
};

static inline struct record_summary summary_at(const uint8_t *record)
{
	return ((const struct record_header *)(const void *)record)->summary;
}

/* Records lie aligned. */
static inline size_t room_of(struct record_summary summary)
{
	return (sizeof(struct record_header) + summary.payload_bytes + 7) / 8 * 8;
}

static inline size_t segment_count(const struct flight *flight)
{
	return BYTES_COUNT(&flight->segments, struct segment *);
}

static inline struct segment **segments_of(const struct flight *flight)
{
	return BYTES_ITEMS(&flight->segments, struct segment *);
}

/* Until when it ran, as chunks count time. */
static inline uint64_t flight_task_end_ns(const struct trace_writer *writer,
					  const struct flight_task *task)
{
	return task->closed ? task->about.end_ns + writer->options.time_offset_ns : UINT64_MAX;
}

/* These take the place of writing to a file. The first two take the lock themselves. */
uint32_t flight_add_task(struct trace_writer *writer, const struct trace_task *task);
void flight_update_task(struct trace_writer *writer, uint32_t serial,
			const struct trace_task *task);
void flight_close_task(struct flight *flight, uint32_t serial);
void flight_keep_entry(struct trace_writer *writer, enum catalog_kind kind);
void flight_keep_chunk(struct trace_writer *writer, const struct bytes *record);

void flight_destroy(struct flight *flight);

/* Tell the tasks of a chunk that goes into a segment, and of those that leave with one. */
bool flight_count_chunk(struct flight *flight, struct record_summary chunk);
void flight_discount_chunks(struct trace_writer *writer, const struct segment *segment);
void flight_forget_relics(struct trace_writer *writer); /* that the window has passed */

/* What the tasks take that have ended with a chunk in @segment. */
size_t flight_ended_task_bytes(const struct flight *flight, const struct segment *segment);

void flight_release(struct flight *flight, struct segment *segment);

/* Adds a pointer to each record in @data to @list; puts such a list in the order of their ends. */
void flight_list_records(struct bytes *list, const uint8_t *data, size_t size);
void flight_sort_records(struct bytes *list);
