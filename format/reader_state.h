/* What the parts of the reader share. */
#pragma once

#include <zstd.h>

#include "format/bytes.h"
#include "format/cursor.h"
#include "format/layout.h"
#include "format/reader.h"

/* Reads and decompresses records, for one thread. All zeroes is a new one. */
struct unpacker {
	ZSTD_DCtx *context;
	struct bytes payload;
	struct scanner frames; /* those not yet taken */
	bool lacked_memory;
};

struct trace_reader {
	int fd;
	uint64_t file_bytes;
	uint64_t scanned_bytes; /* of a file without an index: up to the end of the last whole
				   record */
	uint32_t time_unit_ns;
	uint64_t sample_period_ns;
	bool ignores_values;
	struct trace_window window;
	struct trace_catalog catalog;
	struct trace_damage damage;
	struct unpacker unpacker;
	bool lacked_memory; /* or else the unpacker tells */
	void (*on_no_memory)(void);

	struct bytes records; /* struct index_entry; once the file is open, only its chunks */
	struct bytes texts; /* struct bytes: the catalog's records, which its strings point into */
	struct bytes lists[CATALOG_KINDS]; /* what the catalog's pointers show, by kind of entry */
};

static inline bool reader_lacked_memory(const struct trace_reader *reader)
{
	return reader->lacked_memory || reader->unpacker.lacked_memory;
}

bool read_exactly(int fd, void *data, size_t size, uint64_t offset);

/* Reads the payload of @record; unpacker_next() then gives its frames in turn. */
bool unpacker_load(struct unpacker *unpacker, int fd, const struct index_entry *record);
bool unpacker_next(struct unpacker *unpacker, struct bytes *content);
void unpacker_free(struct unpacker *unpacker);

/* A chunk's columns, decompressed. All zeroes is an empty one. */
struct chunk {
	struct bytes columns[COLUMN_COUNT];
	bool sound;
};

/* Any thread may call this, with an unpacker of its own. */
void chunk_load(struct chunk *chunk, const struct trace_reader *reader, size_t number,
		struct unpacker *unpacker);
void chunk_free(struct chunk *chunk);

/* The frames that are open where a chunk starts. */
struct open_stack {
	struct bytes pushes; /* struct event, outermost first */
	uint32_t stack_id;
};

/* @column is the COLUMN_STACK of chunk @number. Frames that damage took are unknown functions. */
bool open_stack_load(struct open_stack *stack, struct trace_reader *reader, size_t number,
		     const struct bytes *column);

/* Swaps @chunk for chunk @number. Returns false if that is not to come, or failed to load. */
bool prefetcher_take(struct trace_prefetcher *prefetcher, size_t number, struct unpacker *unpacker,
		     struct chunk *chunk);

/* Fills reader->records, from the index or by scanning the file. */
void reader_find_records(struct trace_reader *reader);

/* Adds those that have been written since. */
void reader_scan_on(struct trace_reader *reader);

/* Fills reader->catalog, but for what the chunks tell, or adds what new records say. Returns false
 * if memory ran out. */
bool reader_load_catalog(struct trace_reader *reader);

static inline const struct index_entry *reader_chunk(const struct trace_reader *reader,
						     size_t number)
{
	return &BYTES_ITEMS(&reader->records, struct index_entry)[number];
}
