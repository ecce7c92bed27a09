/*
 * Keeps a flight recorder's latest chunks. They come in no order of time: a quiet thread's is
 * written long after its events.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "format/flight_state.h"

#define LEAST_SPARE_BYTES (64u << 20)
#define SEGMENTS 16
#define LARGEST_SEGMENT_BYTES (4u << 20)

void flight_list_records(struct bytes *list, const uint8_t *data, size_t size)
{
	for (size_t at = 0; at < size; at += room_of(summary_at(data + at)))
		bytes_put(list, (const void *)&(const uint8_t *){ data + at }, sizeof(data));
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_end(const void *left, const void *right)
{
	const struct record_summary a = summary_at(*(const uint8_t *const *)left);
	const struct record_summary b = summary_at(*(const uint8_t *const *)right);

	return compare(a.last_ns, b.last_ns) ?: compare(a.first_event, b.first_event);
}

void flight_sort_records(struct bytes *list)
{
	if (list->size)
		qsort(list->data, BYTES_COUNT(list, const uint8_t *), sizeof(uint8_t *), by_end);
}

static size_t segment_bytes(const struct trace_writer *writer, const uint8_t *first_record)
{
	size_t usual = MIN(writer->options.flight_bytes / SEGMENTS, LARGEST_SEGMENT_BYTES);
	size_t least = sizeof(struct segment) + room_of(summary_at(first_record));

	return roundup(MAX(usual, least), (size_t)getpagesize());
}

/* NULL if the last of @segments has none for @record. */
static struct segment *last_with_room(const struct bytes *segments, const uint8_t *record)
{
	const size_t count = BYTES_COUNT(segments, struct segment *);
	struct segment *last = count ? BYTES_ITEMS(segments, struct segment *)[count - 1] : NULL;

	return last && sizeof(*last) + last->used + room_of(summary_at(record)) <= last->size ?
		       last :
		       NULL;
}

static struct segment *add_segment(struct flight *flight, struct bytes *segments, size_t size)
{
	struct segment *segment;

	if (!bytes_reserve(segments, sizeof(struct segment *)))
		return NULL;
	segment = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (segment == MAP_FAILED)
		return NULL;
	*segment = (struct segment){ .size = size, .users = 1, .earliest_ns = UINT64_MAX };
	bytes_put(segments, (const void *)&segment, sizeof(struct segment *));
	flight->bytes += size;
	flight->mapped_bytes += size;
	return segment;
}

/* Copies @record into the last of @segments, or into a new one. */
static bool put_record(const struct trace_writer *writer, struct bytes *segments,
		       const uint8_t *record)
{
	const struct record_summary chunk = summary_at(record);
	struct segment *last =
		last_with_room(segments, record) ?:
			add_segment(writer->flight, segments, segment_bytes(writer, record));

	if (!last)
		return false;
	memcpy(last->data + last->used, record, sizeof(struct record_header) + chunk.payload_bytes);
	last->used += room_of(chunk);
	last->earliest_ns = MIN(last->earliest_ns, chunk.last_ns);
	last->latest_ns = MAX(last->latest_ns, chunk.last_ns);
	return true;
}

void flight_release(struct flight *flight, struct segment *segment)
{
	if (--segment->users)
		return;
	flight->mapped_bytes -= segment->size;
	munmap(segment, segment->size);
}

static void give_up(struct flight *flight, struct segment *segment)
{
	flight->bytes -= segment->size;
	flight_release(flight, segment);
}

static int by_latest(const void *left, const void *right)
{
	return compare((*(struct segment *const *)left)->latest_ns,
		       (*(struct segment *const *)right)->latest_ns);
}

/* Of all but the one that is being filled, which stays in any case. */
static size_t full_count(const struct flight *flight)
{
	return segment_count(flight) - 1;
}

static void sort_full(struct flight *flight)
{
	qsort(flight->segments.data, full_count(flight), sizeof(struct segment *), by_latest);
}

static size_t bytes_before(const struct segment *segment, uint64_t time_ns)
{
	size_t bytes = 0;

	for (size_t at = 0; segment->earliest_ns < time_ns && at < segment->used;) {
		const struct record_summary chunk = summary_at(segment->data + at);

		bytes += chunk.last_ns < time_ns ? room_of(chunk) : 0;
		at += room_of(chunk);
	}
	return bytes;
}

/* Copies the chunks of the full segments that begin by @time_ns into new ones, in the order of
 * time. */
static void repack(const struct trace_writer *writer, uint64_t time_ns)
{
	struct flight *flight = writer->flight;
	struct segment *const *old = segments_of(flight);
	const size_t full = full_count(flight);
	struct bytes records = { 0 }, packed = { 0 };
	bool is_done;

	for (size_t at = 0; at < full; at++)
		if (old[at]->earliest_ns <= time_ns)
			flight_list_records(&records, old[at]->data, old[at]->used);
	flight_sort_records(&records);
	/* From the latest, so that the segment that is not full is the first to go. */
	is_done = !records.failed;
	for (size_t left = BYTES_COUNT(&records, const uint8_t *); is_done && left; left--)
		is_done = put_record(writer, &packed,
				     BYTES_ITEMS(&records, const uint8_t *)[left - 1]);
	bytes_free(&records);
	if (!is_done || !bytes_reserve(&packed, flight->segments.size)) {
		for (size_t at = 0; at < BYTES_COUNT(&packed, struct segment *); at++)
			give_up(flight, BYTES_ITEMS(&packed, struct segment *)[at]);
		bytes_free(&packed);
		return;
	}
	for (size_t at = 0; at <= full; at++) {
		if (at < full && old[at]->earliest_ns <= time_ns)
			give_up(flight, old[at]);
		else
			bytes_put(&packed, (const void *)&old[at], sizeof(struct segment *));
	}
	bytes_free(&flight->segments);
	flight->segments = packed;
	sort_full(flight);
}

/* Repacks, if dropping @excess bytes as they lie would leave half a segment of older chunks. */
static void untangle(const struct trace_writer *writer, size_t excess)
{
	const struct flight *flight = writer->flight;
	struct segment *const *segments = segments_of(flight);
	size_t last = 0, older = 0;

	for (size_t freed = 0; last + 1 < full_count(flight); last++) {
		freed += segments[last]->size + flight_ended_task_bytes(flight, segments[last]);
		if (freed >= excess)
			break;
	}
	for (size_t at = last + 1; at < full_count(flight); at++)
		older += bytes_before(segments[at], segments[last]->latest_ns);
	if (older > segments[last]->used / 2)
		repack(writer, segments[last]->latest_ns);
}

static void shrink(struct trace_writer *writer, uint64_t limit)
{
	struct flight *flight = writer->flight;
	size_t dropped = 0;

	if (flight->bytes <= limit || segment_count(flight) < 2)
		return;
	sort_full(flight);
	untangle(writer, flight->bytes - limit);
	while (dropped < full_count(flight) && flight->bytes > limit) {
		struct segment *segment = segments_of(flight)[dropped++];

		flight->start_ns = MAX(flight->start_ns, segment->latest_ns + 1);
		flight_discount_chunks(writer, segment);
		give_up(flight, segment);
	}
	flight->segments.size -= dropped * sizeof(struct segment *);
	memmove(flight->segments.data, (const void *)(segments_of(flight) + dropped),
		flight->segments.size);
	flight_forget_relics(writer);
}

/* What snapshots may cost. The least is for a recorder that is far behind when one is asked for. */
static uint64_t spare_bytes(const struct trace_writer *writer)
{
	return MAX(writer->options.flight_bytes, LEAST_SPARE_BYTES);
}

static void make_room(struct trace_writer *writer, size_t bytes)
{
	const struct flight *flight = writer->flight;
	uint64_t limit = writer->options.flight_bytes + (flight->holds ? spare_bytes(writer) : 0);

	if (flight->bytes + bytes <= limit)
		return;
	/* There may be thousands of small segments by now, too many to sort for each new one. */
	if (flight->holds)
		bytes += LARGEST_SEGMENT_BYTES;
	shrink(writer, limit - MIN(limit, bytes));
}

void flight_keep_chunk(struct trace_writer *writer, const struct bytes *record)
{
	struct flight *flight = writer->flight;

	if (!record->failed && !last_with_room(&flight->segments, record->data))
		make_room(writer, segment_bytes(writer, record->data));
	if (record->failed || !flight_count_chunk(flight, summary_at(record->data)) ||
	    !put_record(writer, &flight->segments, record->data))
		writer_fail(writer, -ENOMEM);
}

static void set_hold(struct trace_writer *writer, bool holds)
{
	pthread_mutex_lock(&writer->lock);
	writer->flight->holds = holds;
	make_room(writer, 0);
	pthread_mutex_unlock(&writer->lock);
}

void trace_flight_hold(struct trace_writer *writer)
{
	set_hold(writer, true);
}

void trace_flight_let_go(struct trace_writer *writer)
{
	set_hold(writer, false);
}

bool trace_flight_is_burdened(struct trace_writer *writer)
{
	const struct flight *flight = writer->flight;
	bool burdened;

	pthread_mutex_lock(&writer->lock);
	burdened = flight->mapped_bytes > flight->bytes + spare_bytes(writer);
	pthread_mutex_unlock(&writer->lock);
	return burdened;
}
