/* Splits one task's events into the columns of a chunk. This is the recorder's hot path. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "format/likely.h"
#include "format/value_columns.h"
#include "format/writer_state.h"

/* An event takes up to three bytes, so the streams of a writer share 24 MB. */
#define SHARED_CAPACITY (8u << 20)
#define SMALLEST_CAPACITY 512

/* A chunk repeats a stack of this depth, or of one frame for so many events, in full. */
#define SHALLOW_DEPTH 32
#define EVENTS_PER_REPEATED_FRAME 256

/* A chunk is full, too, with so many bytes of values for each event that it has room for. */
#define VALUE_BYTES_PER_EVENT 8

/* A flight recorder drops whole chunks, anchors among them. So they are short, and stand alone. */
#define FLIGHT_BYTES_PER_EVENT 128
#define FLIGHT_SHALLOW_DEPTH 8192

#define SPARE_FRAMES 12
#define SPLIT_EVENTS 512

#define RECORDING_TIME_UNIT_NS 10

/* An earlier chunk that lists the open frames from depth @shared upwards. */
struct anchor {
	uint64_t first_event;
	size_t shared;
};

struct trace_stream {
	struct trace_writer *writer;
	struct record_summary chunk; /* the one being filled */
	struct bytes columns[COLUMN_COUNT];
	size_t capacity; /* in events */
	uint64_t last_units; /* the time of the last event */
	uint32_t exits; /* that no op holds yet */
	uint32_t stack_id;
	struct value_packer values;

	struct bytes frames; /* struct event: the push of each open frame, then spare room */
	size_t depth;
	size_t lowest_depth; /* since the last chunk began */
	struct bytes anchors; /* struct anchor, in rising order of both members */
};

struct trace_stream *trace_stream_open(struct trace_writer *writer, uint32_t task)
{
	struct trace_stream *stream = calloc(1, sizeof(*stream));

	if (!stream) {
		writer_fail(writer, -ENOMEM);
		return NULL;
	}
	stream->writer = writer;
	stream->chunk = (struct record_summary){
		.kind = RECORD_CHUNK,
		.task = task,
		.first_event = writer_task_events(writer, task),
	};
	writer->stream_count++;
	return stream;
}

static size_t fair_capacity(const struct trace_writer *writer)
{
	uint64_t limit = writer->options.flight_bytes / FLIGHT_BYTES_PER_EVENT ?: CHUNK_EVENT_LIMIT;

	return MAX(SMALLEST_CAPACITY,
		   MIN(MIN(limit, CHUNK_EVENT_LIMIT), SHARED_CAPACITY / writer->stream_count));
}

static void release_columns(struct trace_stream *stream)
{
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		bytes_free(&stream->columns[i]);
	stream->writer->stream_capacity -= stream->capacity;
	stream->capacity = 0;
}

static void put_op(struct trace_stream *stream, uint32_t code)
{
	uint16_t op = (uint16_t)(code << OP_EXIT_BITS | stream->exits);

	bytes_put(&stream->columns[COLUMN_OPS], &op, sizeof(op));
	stream->exits = 0;
}

/* The chunk is in the file by the time that it returns, unless it @is_full. */
static void write_chunk(struct trace_stream *stream, bool is_full)
{
	struct record_summary *chunk = &stream->chunk;

	if (!is_full)
		assistant_await(&stream->writer->assistant, chunk->task);
	if (!stream->columns[COLUMN_DELTAS].size || trace_writer_error(stream->writer))
		return;
	if (stream->exits) {
		stream->exits--;
		put_op(stream, OP_EXIT);
	}
	chunk->event_count = (uint32_t)stream->columns[COLUMN_DELTAS].size;
	chunk->last_ns = stream->last_units * stream->writer->options.time_unit_ns;
	chunk->first_ns += stream->writer->options.time_offset_ns;
	chunk->last_ns += stream->writer->options.time_offset_ns;
	if (!is_full || !assistant_offer(stream->writer, chunk, stream->columns))
		writer_put_chunk(stream->writer, chunk, stream->columns);
	chunk->first_event += chunk->event_count;
	chunk->flags = 0;
	stream->values = (struct value_packer){ 0 };
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		stream->columns[i].size = 0;
	if (stream->capacity > fair_capacity(stream->writer))
		release_columns(stream);
}

/* Returns the latest chunk that lists frame @shared - 1, and makes this chunk an anchor. */
static uint64_t swap_anchor(struct trace_stream *stream, size_t shared)
{
	const struct anchor *anchors = BYTES_ITEMS(&stream->anchors, struct anchor);
	const struct anchor own = { stream->chunk.first_event, shared };
	size_t count = BYTES_COUNT(&stream->anchors, struct anchor);
	uint64_t first_event;

	while (count && anchors[count - 1].shared >= shared)
		count--;
	first_event = count ? anchors[count - 1].first_event : 0;
	stream->anchors.size = count * sizeof(own);
	bytes_put(&stream->anchors, &own, sizeof(own));
	return first_event;
}

/* Lists the open frames, innermost first. Deep stacks share their outer part with an anchor. */
static void begin_chunk(struct trace_stream *stream, uint64_t time_ns)
{
	const struct event *frames = BYTES_ITEMS(&stream->frames, struct event);
	const uint32_t unit_ns = stream->writer->options.time_unit_ns;
	struct bytes *column = &stream->columns[COLUMN_STACK];
	size_t shallow = stream->writer->flight ?
				 FLIGHT_SHALLOW_DEPTH :
				 MAX(SHALLOW_DEPTH,
				     fair_capacity(stream->writer) / EVENTS_PER_REPEATED_FRAME);
	size_t shared = stream->depth <= shallow ? 0 : stream->lowest_depth;
	uint64_t units = MAX(stream->last_units, time_ns / unit_ns);

	stream->last_units = units;
	stream->chunk.first_ns = units * unit_ns;
	stream->lowest_depth = stream->depth;
	bytes_put_number(column, stream->depth);
	bytes_put_number(column, stream->stack_id);
	bytes_put_number(column, shared);
	bytes_put_number(column, swap_anchor(stream, shared));
	column->failed |= stream->anchors.failed;
	for (size_t i = stream->depth; i-- > shared;) {
		uint64_t start_units = frames[i].time_ns / unit_ns;

		bytes_put_number(column, frames[i].kind);
		bytes_put_number(column, frames[i].value);
		bytes_put_number(column, units - start_units);
		units = start_units;
	}
}

/* Doubles a full stream's capacity if the budget allows, else writes it out. */
static void grow_or_write(struct trace_stream *stream)
{
	struct trace_writer *writer = stream->writer;
	size_t capacity = 2 * stream->capacity;

	if (capacity > fair_capacity(writer) || writer->stream_capacity > SHARED_CAPACITY) {
		write_chunk(stream, true);
		capacity = stream->capacity;
	}
	capacity = MAX(capacity, SMALLEST_CAPACITY);
	writer->stream_capacity += capacity - stream->capacity;
	stream->capacity = capacity;
}

static bool keep_spare_frames(struct trace_stream *stream)
{
	return bytes_extend(&stream->frames, (stream->depth + SPARE_FRAMES) * sizeof(struct event));
}

/* Returns how many events, from one at @time_ns on, surely fit. 0 once the writer has failed. */
static size_t make_room(struct trace_stream *stream, uint64_t time_ns)
{
	struct bytes *ops = &stream->columns[COLUMN_OPS], *deltas = &stream->columns[COLUMN_DELTAS];
	size_t value_bytes =
		stream->columns[COLUMN_VALUE_HEADS].size + stream->columns[COLUMN_VALUE_WORDS].size;

	if (deltas->size == stream->capacity ||
	    value_bytes > stream->capacity * VALUE_BYTES_PER_EVENT)
		grow_or_write(stream);
	if (!bytes_reserve(deltas, stream->capacity - deltas->size) ||
	    !bytes_reserve(ops, stream->capacity * sizeof(uint16_t) - ops->size) ||
	    !keep_spare_frames(stream))
		writer_fail(stream->writer, -ENOMEM);
	if (trace_writer_error(stream->writer))
		return 0;
	if (!deltas->size)
		begin_chunk(stream, time_ns);
	return stream->capacity - deltas->size;
}

/* Takes any event. */
static void append_rare(struct trace_stream *stream, const struct event *event)
{
	const uint32_t unit_ns = stream->writer->options.time_unit_ns;
	uint64_t units = MAX(stream->last_units, event->time_ns / unit_ns);
	uint64_t delta = units - stream->last_units;
	struct bytes *deltas = &stream->columns[COLUMN_DELTAS];
	struct event *frames;

	if (event_pops(event->kind) ? !stream->depth : !keep_spare_frames(stream)) {
		writer_fail(stream->writer, event_pops(event->kind) ? -EINVAL : -ENOMEM);
		return;
	}
	frames = BYTES_ITEMS(&stream->frames, struct event);
	stream->last_units = units;
	deltas->data[deltas->size++] = (uint8_t)MIN(delta, DELTA_LONG);
	if (delta >= DELTA_LONG)
		bytes_put_number(&stream->columns[COLUMN_LONG_DELTAS], delta - DELTA_LONG);

	if (event->kind == EVENT_EXIT && stream->exits < OP_EXIT_MASK) {
		stream->exits++;
	} else if (event->kind == EVENT_EXIT) {
		put_op(stream, OP_EXIT);
	} else if (event->kind == EVENT_ENTRY && event->value < OP_FUNCTION_LIMIT) {
		put_op(stream, OP_FIRST_FUNCTION + event->value);
	} else {
		put_op(stream, OP_RARE);
		bytes_put_number(&stream->columns[COLUMN_RARE_EVENTS], event->kind);
		bytes_put_number(&stream->columns[COLUMN_RARE_EVENTS], event->value);
	}

	if (event->kind == EVENT_SUSPEND || event->kind == EVENT_RESUME)
		stream->chunk.flags |= CHUNK_SWITCHES_STACKS;
	if (event->kind == EVENT_STACK)
		stream->stack_id = event->value;
	if (event_pushes(event->kind))
		frames[stream->depth++] =
			(struct event){ units * unit_ns, event->kind, event->value };
	stream->depth -= event_pops(event->kind);
	stream->lowest_depth = MIN(stream->lowest_depth, stream->depth);
}

/*
 * Takes plain entries and exits that follow each other closely, and returns how many there were.
 * An exit to a depth that is new in this chunk counts as rare, and so does an entry that finds no
 * spare frame.
 */
static inline __attribute__((always_inline)) size_t append_common(struct trace_stream *stream,
								  const struct event *events,
								  size_t count, uint32_t unit_ns)
{
	struct bytes *ops = &stream->columns[COLUMN_OPS], *deltas = &stream->columns[COLUMN_DELTAS];
	struct event *const frames = BYTES_ITEMS(&stream->frames, struct event);
	struct event *top = frames + stream->depth, *lowest = frames + stream->lowest_depth;
	const struct event *const full = frames + BYTES_COUNT(&stream->frames, struct event);
	uint16_t *const first_op = BYTES_ITEMS(ops, uint16_t);
	uint8_t *const first_delta = deltas->data + deltas->size, *delta = first_delta;
	const struct event *event = events, *const end = events + count;
	uint64_t last_units = stream->last_units, exits = stream->exits;
	uint16_t *op = first_op + BYTES_COUNT(ops, uint16_t);

	for (; event < end; event++, delta++) {
		uint64_t units = event->time_ns / unit_ns;

		if (unlikely(units - last_units >= DELTA_LONG))
			break;
		if (event->kind == EVENT_ENTRY) {
			if (unlikely(event->value >= OP_FUNCTION_LIMIT || top == full))
				break;
			*op++ = (uint16_t)((event->value + OP_FIRST_FUNCTION) << OP_EXIT_BITS |
					   exits);
			exits = 0;
			*top++ = *event;
		} else {
			if (unlikely(event->kind != EVENT_EXIT || top == lowest))
				break;
			top--;
			if (unlikely(++exits > OP_EXIT_MASK)) {
				*op++ = OP_EXIT << OP_EXIT_BITS | OP_EXIT_MASK;
				exits = 0;
			}
		}
		*delta = (uint8_t)(units - last_units);
		last_units = units;
	}
	ops->size = (size_t)(op - first_op) * sizeof(*op);
	deltas->size += (size_t)(delta - first_delta);
	stream->last_units = last_units;
	stream->depth = (size_t)(top - frames);
	stream->exits = (uint32_t)exits;
	return (size_t)(delta - first_delta);
}

/* Dividing by a constant is a multiplication. By itself, the loop keeps all in registers. */
static __attribute__((noinline)) size_t append_recorded(struct trace_stream *stream,
							const struct event *events, size_t count)
{
	return append_common(stream, events, count, RECORDING_TIME_UNIT_NS);
}

/* Returns how many it took, which is all up to the first value. */
static size_t append_fitting(struct trace_stream *stream, const struct event *events, size_t count)
{
	const uint32_t unit_ns = stream->writer->options.time_unit_ns;

	for (size_t done = 0;; append_rare(stream, &events[done++])) {
		if (unit_ns == RECORDING_TIME_UNIT_NS)
			done += append_recorded(stream, events + done, count - done);
		else
			done += append_common(stream, events + done, count - done, unit_ns);
		if (done == count || event_is_attached(events[done].kind))
			return done;
	}
}

/* Takes values and as many other events as @room, or as there are. Returns how many in all. */
static size_t append_with_values(struct trace_stream *stream, const struct event *events,
				 size_t count, size_t room)
{
	struct event others[SPLIT_EVENTS];
	size_t taken = MIN(MIN(count, room), SPLIT_EVENTS);

	while (taken < MIN(count, SPLIT_EVENTS) && event_is_attached(events[taken].kind))
		taken++;
	append_fitting(
		stream, others,
		value_columns_split(&stream->values, stream->columns, events, taken, others));
	if (stream->columns[COLUMN_VALUE_HEADS].failed ||
	    stream->columns[COLUMN_VALUE_WORDS].failed)
		writer_fail(stream->writer, -ENOMEM);
	return taken;
}

void trace_stream_append(struct trace_stream *stream, const struct event *events, size_t count)
{
	while (stream && count) {
		size_t room, taken;

		/* Values join their owner before the chunk may end. */
		if (event_is_attached(events->kind) && !trace_writer_error(stream->writer)) {
			taken = append_with_values(stream, events, count, 0);
		} else {
			room = MIN(make_room(stream, events->time_ns), count);
			if (!room)
				return;
			taken = append_fitting(stream, events, room);
			if (taken < room)
				taken += append_with_values(stream, events + taken, count - taken,
							    room - taken);
		}
		events += taken;
		count -= taken;
	}
}

void trace_stream_append_batch(struct trace_stream *stream, const struct batch *batch)
{
	struct batch rest = *batch;
	size_t done = 0, room;

	while (stream && !trace_writer_error(stream->writer)) {
		/* Values join their owner before the chunk may end. */
		if (rest.set_count && stream->columns[COLUMN_DELTAS].size)
			value_columns_take(&stream->values, stream->columns, &rest, done);
		if (done == rest.count || !(room = make_room(stream, rest.events[done].time_ns)))
			return;
		done += append_fitting(stream, rest.events + done, MIN(room, rest.count - done));
	}
}

void trace_stream_flush(struct trace_stream *stream)
{
	bool quiet;

	if (!stream)
		return;
	quiet = stream->columns[COLUMN_DELTAS].size < stream->capacity / 4;
	write_chunk(stream, false);
	if (quiet)
		release_columns(stream);
}

/* A chunk must have an event. This one changes nothing, and gets the time of the last. */
void trace_stream_restate(struct trace_stream *stream)
{
	if (stream && stream->depth && !stream->columns[COLUMN_DELTAS].size && make_room(stream, 0))
		append_rare(stream, &(struct event){ 0, EVENT_STACK, stream->stack_id });
	trace_stream_flush(stream);
}

void trace_stream_close(struct trace_stream *stream)
{
	if (!stream)
		return;
	if (stream->writer->flight)
		trace_stream_restate(stream);
	write_chunk(stream, false);
	writer_set_task_events(stream->writer, stream->chunk.task, stream->chunk.first_event);
	release_columns(stream);
	stream->writer->stream_count--;
	bytes_free(&stream->frames);
	bytes_free(&stream->anchors);
	free(stream);
}
