/* Reads one task's events from a trace. The cursors of a reader all belong to one thread. */
#pragma once

#include "format/event.h"
#include "format/reader.h"
#include "format/skim.h"

struct trace_cursor;
struct trace_prefetcher;

#define CURSOR_SMALLEST_READ 8

/*
 * Decompresses the chunks with these rising @numbers on other threads, ahead of the cursors that
 * will read them in that order. Returns NULL if that would not help.
 */
struct trace_prefetcher *trace_prefetcher_create(const struct trace_reader *reader,
						 const size_t *numbers, size_t count);
void trace_prefetcher_destroy(struct trace_prefetcher *prefetcher);

/*
 * Starts at @chunk, with the pushes of the frames that are open there, and goes on to the end of
 * its task. @prefetcher may be NULL. Returns NULL if memory ran out.
 */
struct trace_cursor *trace_cursor_open(struct trace_reader *reader, size_t chunk,
				       struct trace_prefetcher *prefetcher);
void trace_cursor_close(struct trace_cursor *cursor);

/*
 * Returns how many events it stored, and 0 at the end. They are cleanly nested, in time order and
 * name only the catalog's functions and shapes, whatever the file holds. Damage shows as an
 * EVENT_LOST, an EVENT_CLOSE for each frame that ended in it, and the push of each that began in it
 * and lasted.
 */
size_t trace_cursor_read(struct trace_cursor *cursor, struct event *events, size_t capacity);

/* What a read has passed, and how much of that it has stored. */
struct cursor_step {
	size_t passed;
	size_t stored;
	uint64_t last_ns;
};

/*
 * The same, but it may leave out whole calls that @rule names, and even store nothing. It passes
 * nothing only at the end.
 */
struct cursor_step trace_cursor_skim(struct trace_cursor *cursor, const struct skim_rule *rule,
				     struct event *events, size_t capacity);

/* Must follow each trace_reader_grow(). A cursor that had come to the end may then read on. */
void trace_cursor_catch_up(struct trace_cursor *cursor);

/* Whether the last event that was read has more values to come. */
bool trace_cursor_has_more_values(const struct trace_cursor *cursor);

/* After the last event: until when the frames that are left are known to have been open. */
uint64_t trace_cursor_end_ns(const struct trace_cursor *cursor);
