/* Rebuilds the frames that are open where a chunk starts, from it and from its anchors. */
#include <sys/param.h>

#include "format/reader_state.h"

/* How many frames are made up, at most, for a deep stack whose anchor is damaged. */
#define UNKNOWN_FRAME_LIMIT (1u << 21)

struct walk {
	struct trace_reader *reader;
	struct bytes *pushes; /* innermost first, so that it grows only with what the file holds */
	uint64_t missing; /* outer frames that are still to be found */
	uint64_t anchor; /* the first event of the chunk that lists the next of them */
	uint64_t latest_ns; /* no frame that is still to be found began after this */
};

static void add_frame(struct walk *walk, uint64_t time_ns, uint64_t kind, uint64_t function)
{
	struct event push = {
		.time_ns = MIN(time_ns, walk->latest_ns),
		.kind = (uint32_t)MIN(kind, EVENT_INHERIT),
		.value = (uint32_t)MIN(function, walk->reader->catalog.function_count - 1),
	};

	bytes_put(walk->pushes, &push, sizeof(push));
	walk->latest_ns = push.time_ns;
	walk->missing--;
}

static bool read_frames(struct walk *walk, size_t number, struct scanner column)
{
	uint64_t time_ns = reader_chunk(walk->reader, number)->summary.first_ns;
	uint64_t depth = scan_number(&column), shared;

	scan_number(&column); /* the stack's id */
	shared = scan_number(&column);
	walk->anchor = scan_number(&column);
	if (depth < walk->missing)
		return false;
	for (; depth > shared && !column.failed; depth--) {
		uint64_t kind = scan_number(&column), function = scan_number(&column);

		time_ns -= scan_number(&column) * walk->reader->time_unit_ns;
		if (depth == walk->missing)
			add_frame(walk, time_ns, kind, function);
	}
	return !column.failed;
}

/* Moves @number back to the anchor, and reads that chunk's first column. */
static bool load_anchor(struct walk *walk, size_t *number, struct bytes *column)
{
	struct trace_reader *reader = walk->reader;
	uint32_t task = reader_chunk(reader, *number)->summary.task;

	while (*number > reader->catalog.extents[task].first_chunk) {
		const struct index_entry *chunk = reader_chunk(reader, --*number);

		if (chunk->summary.first_event == walk->anchor)
			return unpacker_load(&reader->unpacker, reader->fd, chunk) &&
			       unpacker_next(&reader->unpacker, column);
	}
	return false;
}

static void reverse(struct event *events, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		struct event outer = events[count - 1 - i];

		events[count - 1 - i] = events[i];
		events[i] = outer;
	}
}

bool open_stack_load(struct open_stack *stack, struct trace_reader *reader, size_t number,
		     const struct bytes *column)
{
	struct scanner head = scanner_of(column);
	struct walk walk = {
		.reader = reader,
		.pushes = &stack->pushes,
		.missing = scan_number(&head),
		.latest_ns = reader_chunk(reader, number)->summary.first_ns,
	};
	struct bytes earlier = { 0 };
	bool sound = read_frames(&walk, number, scanner_of(column));

	stack->stack_id = (uint32_t)scan_number(&head);
	while (sound && walk.missing && load_anchor(&walk, &number, &earlier) &&
	       read_frames(&walk, number, scanner_of(&earlier)))
		;
	bytes_free(&earlier);
	if (!sound || walk.missing > UNKNOWN_FRAME_LIMIT)
		return false;
	while (walk.missing)
		add_frame(&walk, walk.latest_ns, EVENT_INHERIT, UINT32_MAX);
	reverse(BYTES_ITEMS(&stack->pushes, struct event),
		BYTES_COUNT(&stack->pushes, struct event));
	reader->lacked_memory |= stack->pushes.failed;
	return !stack->pushes.failed;
}
