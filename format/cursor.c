/* Expands a task's chunks into events, and mends the stack across seeks and damage. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "format/likely.h"
#include "format/reader_state.h"
#include "format/value_columns.h"

#define SKIM_EVENTS 512

struct trace_cursor {
	struct trace_reader *reader;
	struct trace_prefetcher *prefetcher;
	uint32_t task;
	size_t first_chunk; /* of the task */
	size_t next_chunk;
	size_t end_chunk;
	uint64_t next_event; /* how many of the task's events are read, or known to be lost */
	uint64_t time_ns; /* of the last event given out */
	size_t depth;
	bool tail_lost;

	/* What is given out before the rest of the chunk, in this order. */
	uint64_t lost;
	size_t closes;
	struct open_stack mend;
	size_t mended; /* frames of it that are on the stack */

	struct chunk chunk;
	const struct record_summary *summary;
	struct scanner left[COLUMN_COUNT];
	uint64_t chunk_ns; /* what the next delta is added to */
	bool met_unknown_kind;
	struct value_weaver *weaver; /* from the first chunk with values on */
};

struct trace_cursor *trace_cursor_open(struct trace_reader *reader, size_t chunk,
				       struct trace_prefetcher *prefetcher)
{
	const struct record_summary *summary = &reader_chunk(reader, chunk)->summary;
	const struct trace_extent *extent = &reader->catalog.extents[summary->task];
	struct trace_cursor *cursor = malloc(sizeof(*cursor));

	if (cursor)
		*cursor = (struct trace_cursor){
			.reader = reader,
			.prefetcher = prefetcher,
			.task = summary->task,
			.first_chunk = extent->first_chunk,
			.next_chunk = chunk,
			.end_chunk = extent->first_chunk + extent->chunk_count,
			.next_event = chunk == extent->first_chunk ? extent->dropped_events :
								     summary->first_event,
		};
	return cursor;
}

void trace_cursor_close(struct trace_cursor *cursor)
{
	chunk_free(&cursor->chunk);
	free(cursor->weaver);
	bytes_free(&cursor->mend.pushes);
	free(cursor);
}

void trace_cursor_catch_up(struct trace_cursor *cursor)
{
	const struct trace_extent *extent = &cursor->reader->catalog.extents[cursor->task];

	cursor->next_chunk += extent->first_chunk - cursor->first_chunk;
	cursor->first_chunk = extent->first_chunk;
	cursor->end_chunk = extent->first_chunk + extent->chunk_count;
	if (cursor->summary)
		cursor->summary = &reader_chunk(cursor->reader, cursor->next_chunk - 1)->summary;
}

/* Gives up what is left of the chunk. */
static void abandon_chunk(struct trace_cursor *cursor)
{
	const struct record_summary *summary = cursor->summary;

	cursor->reader->damage.missing_events += summary->first_event + summary->event_count -
						 MAX(cursor->next_event, summary->first_event);
	cursor->left[COLUMN_OPS].left = 0;
	cursor->left[COLUMN_DELTAS].left = 0;
}

/* A frame that is open in the new chunk and began before the last event given out is the same. */
static bool plan_mend(struct trace_cursor *cursor, size_t number)
{
	struct open_stack *mend = &cursor->mend;
	const struct event *pushes;
	size_t kept = 0, shared;

	if (!open_stack_load(mend, cursor->reader, number, &cursor->chunk.columns[COLUMN_STACK])) {
		bytes_free(&mend->pushes);
		mend->stack_id = 0;
		return false;
	}
	pushes = BYTES_ITEMS(&mend->pushes, struct event);
	shared = MIN(cursor->depth, BYTES_COUNT(&mend->pushes, struct event));
	while (kept < shared && pushes[kept].time_ns < cursor->time_ns)
		kept++;
	cursor->lost = cursor->summary->first_event - cursor->next_event;
	cursor->closes = cursor->depth - kept;
	cursor->mended = kept;
	return true;
}

/* Returns false if memory ran out. */
static bool start_values(struct trace_cursor *cursor)
{
	if (!cursor->weaver && cursor->chunk.columns[COLUMN_VALUE_HEADS].size &&
	    !(cursor->weaver = calloc(1, sizeof(*cursor->weaver)))) {
		cursor->reader->lacked_memory = true;
		return false;
	}
	if (cursor->weaver)
		value_weaver_start(cursor->weaver, cursor->chunk.columns,
				   cursor->reader->catalog.shape_count);
	return true;
}

static void start_chunk(struct trace_cursor *cursor)
{
	size_t number = cursor->next_chunk++;
	bool follows;

	bytes_free(&cursor->mend.pushes);
	cursor->mended = 0;
	cursor->summary = &reader_chunk(cursor->reader, number)->summary;
	if (!prefetcher_take(cursor->prefetcher, number, &cursor->reader->unpacker, &cursor->chunk))
		chunk_load(&cursor->chunk, cursor->reader, number, &cursor->reader->unpacker);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		cursor->left[i] = scanner_of(&cursor->chunk.columns[i]);
	follows = cursor->time_ns && cursor->summary->first_event == cursor->next_event &&
		  scan_number(&cursor->left[COLUMN_STACK]) == cursor->depth;
	if (!start_values(cursor) || !cursor->chunk.sound ||
	    (!follows && !plan_mend(cursor, number))) {
		abandon_chunk(cursor);
		return;
	}
	cursor->next_event = cursor->summary->first_event;
	cursor->chunk_ns = cursor->summary->first_ns;
}

/* Gives the next event that mending calls for, if there is one. */
static bool next_mending(struct trace_cursor *cursor, struct event *event)
{
	const struct event *push =
		cursor->mended < BYTES_COUNT(&cursor->mend.pushes, struct event) ?
			BYTES_ITEMS(&cursor->mend.pushes, struct event) + cursor->mended :
			NULL;
	uint64_t next_ns = push ? push->time_ns : cursor->chunk_ns;

	if (cursor->lost) {
		*event = (struct event){ cursor->time_ns ? cursor->time_ns : next_ns, EVENT_LOST,
					 (uint32_t)MIN(cursor->lost, UINT32_MAX) };
		cursor->lost = 0;
	} else if (cursor->closes) {
		*event = (struct event){ next_ns, EVENT_CLOSE, 0 };
		cursor->closes--;
		cursor->depth--;
	} else if (cursor->mend.stack_id) {
		*event = (struct event){ next_ns, EVENT_STACK, cursor->mend.stack_id };
		cursor->mend.stack_id = 0;
	} else if (push) {
		*event = *push;
		cursor->mended++;
		cursor->depth++;
	} else {
		return false;
	}
	cursor->time_ns = event->time_ns = MAX(event->time_ns, cursor->time_ns);
	return true;
}

/* Decodes an op's own event the slow way, and returns how that changes the depth. */
static int decode_rare(struct trace_cursor *cursor, uint32_t code, struct event *event)
{
	struct trace_reader *reader = cursor->reader;
	uint32_t unknown_function = reader->catalog.function_count - 1;
	uint64_t kind = EVENT_ENTRY, value = code - OP_FIRST_FUNCTION;

	if (code == OP_RARE) {
		kind = scan_number(&cursor->left[COLUMN_RARE_EVENTS]);
		value = scan_number(&cursor->left[COLUMN_RARE_EVENTS]);
	}
	event->kind = kind < EVENT_VALUES ? (uint32_t)kind : EVENT_KINDS;
	event->value = (uint32_t)value;
	cursor->met_unknown_kind |= event->kind == EVENT_KINDS;
	if ((event_pushes(event->kind) || event->kind == EVENT_MARK ||
	     event->kind == EVENT_CALLER) &&
	    value >= unknown_function) {
		event->value = unknown_function;
		reader->damage.catalog_damaged = true;
	}
	return event_pushes(event->kind) - event_pops(event->kind);
}

/* Codes from this one on name functions that the catalog lacks. */
static uint32_t code_limit_of(const struct trace_cursor *cursor)
{
	return OP_FIRST_FUNCTION + cursor->reader->catalog.function_count - 1;
}

/* An event's kind and value, as one store. */
static inline void set_kind_and_value(struct event *event, uint64_t both)
{
	memcpy((char *)event + offsetof(struct event, kind), &both, sizeof(both));
}

/*
 * Fills in kinds and values, without branching on what is common: each op stores three exits, and
 * those that it does not have are overwritten. Returns 0 if the ops pop an empty stack.
 */
static __attribute__((noinline)) size_t
expand_ops(struct trace_cursor *cursor, struct event *events, size_t capacity, size_t *new_depth)
{
	struct scanner *ops = &cursor->left[COLUMN_OPS];
	const uint16_t *const first = (const void *)ops->at, *op = first;
	const uint16_t *const end = op + ops->left / sizeof(*op);
	const uint32_t code_limit = code_limit_of(cursor);
	struct event *event = events, *const full = events + capacity - OP_EXIT_MASK;
	int64_t depth = (int64_t)cursor->depth, signs = 0;

	for (; op < end && event < full; op++, event++) {
		uint32_t exits = *op & OP_EXIT_MASK, code = *op >> OP_EXIT_BITS;
		uint64_t exit_mask = (uint64_t)(((int64_t)code - 1) >> 63);
		uint64_t entry = (uint64_t)(code - OP_FIRST_FUNCTION) << 32 | EVENT_ENTRY;

		set_kind_and_value(&event[0], EVENT_EXIT);
		set_kind_and_value(&event[1], EVENT_EXIT);
		set_kind_and_value(&event[2], EVENT_EXIT);
		event += exits;
		depth -= exits;
		signs |= depth;
		if (unlikely(code == OP_RARE || code >= code_limit)) {
			depth += decode_rare(cursor, code, event);
			continue;
		}
		set_kind_and_value(event, (entry & ~exit_mask) | (EVENT_EXIT & exit_mask));
		depth += (int64_t)exit_mask | 1;
	}
	scan_part(ops, (size_t)(op - first) * sizeof(*op));
	*new_depth = (size_t)depth;
	return (signs | depth) < 0 ? 0 : (size_t)(event - events);
}

static bool expand_times(struct trace_cursor *cursor, struct event *events, size_t count)
{
	struct scanner deltas = scan_part(&cursor->left[COLUMN_DELTAS], count);
	const uint64_t unit_ns = cursor->reader->time_unit_ns, last_ns = cursor->summary->last_ns;
	uint64_t time_ns = cursor->chunk_ns;

	if (deltas.failed)
		return false;
	for (size_t i = 0;; i++) {
		const uint8_t *next_long = memchr(deltas.at + i, DELTA_LONG, count - i);
		size_t short_end = next_long ? (size_t)(next_long - deltas.at) : count;
		uint64_t more;

#pragma GCC unroll 4
		for (; i < short_end; i++)
			events[i].time_ns = time_ns += deltas.at[i] * unit_ns;
		if (!next_long)
			break;
		more = scan_number(&cursor->left[COLUMN_LONG_DELTAS]);
		time_ns += DELTA_LONG * unit_ns;
		if (time_ns > last_ns || more > (last_ns - time_ns) / unit_ns)
			return false;
		events[i].time_ns = time_ns += more * unit_ns;
	}
	cursor->chunk_ns = time_ns;
	return time_ns <= last_ns;
}

static size_t without_unknown_kinds(struct event *events, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (events[i].kind < EVENT_KINDS)
			events[kept++] = events[i];
	return kept;
}

static size_t expand(struct trace_cursor *cursor, struct event *events, size_t capacity)
{
	size_t depth, count = expand_ops(cursor, events, capacity, &depth);

	if (!count || cursor->left[COLUMN_RARE_EVENTS].failed ||
	    !expand_times(cursor, events, count)) {
		abandon_chunk(cursor);
		return 0;
	}
	cursor->depth = depth;
	cursor->time_ns = cursor->chunk_ns;
	cursor->next_event += count;
	return count;
}

/* Returns 0 at the end of the chunk, or if all that it read was unknown. */
static size_t read_chunk(struct trace_cursor *cursor, struct event *events, size_t capacity)
{
	struct value_weaver *weaver = cursor->weaver;
	size_t count = weaver ? value_weaver_read(weaver, events, capacity) : 0;

	if (!weaver && cursor->left[COLUMN_DELTAS].left) {
		count = expand(cursor, events, capacity);
		return cursor->met_unknown_kind ? without_unknown_kinds(events, count) : count;
	}
	if (!count && cursor->left[COLUMN_DELTAS].left) {
		weaver->next = 0;
		weaver->count = expand(cursor, weaver->events, WEAVER_EVENTS);
		count = value_weaver_read(weaver, events, capacity);
	}
	cursor->reader->damage.catalog_damaged |= weaver && weaver->damaged;
	return count;
}

/* Returns whether events are lost after the last that was read. */
static bool plan_lost_tail(struct trace_cursor *cursor)
{
	const struct trace_extent *extent = &cursor->reader->catalog.extents[cursor->task];
	uint64_t total = extent->event_count + extent->missing_at_end;

	cursor->lost = total - cursor->next_event;
	cursor->next_event = total;
	cursor->chunk_ns = cursor->summary->first_ns;
	cursor->tail_lost |= cursor->lost != 0;
	return cursor->lost != 0;
}

size_t trace_cursor_read(struct trace_cursor *cursor, struct event *events, size_t capacity)
{
	size_t count = 0;

	for (;;) {
		while (count < capacity && next_mending(cursor, &events[count]))
			count++;
		if (!count)
			count = read_chunk(cursor, events, capacity);
		if (count)
			return count;
		if (cursor->left[COLUMN_DELTAS].left)
			continue;
		if (cursor->next_chunk < cursor->end_chunk)
			start_chunk(cursor);
		else if (!plan_lost_tail(cursor))
			return 0;
		if (reader_lacked_memory(cursor->reader) && cursor->reader->on_no_memory)
			cursor->reader->on_no_memory();
	}
}

static bool is_mending(const struct trace_cursor *cursor)
{
	return cursor->lost || cursor->closes || cursor->mend.stack_id ||
	       cursor->mended < BYTES_COUNT(&cursor->mend.pushes, struct event);
}

/* Returns how many events it stored. */
static size_t skim(struct trace_cursor *cursor, const struct skim_rule *rule, struct event *events,
		   uint32_t *gaps, size_t capacity)
{
	struct skim_place place = { .ops = &cursor->left[COLUMN_OPS],
				    .deltas = &cursor->left[COLUMN_DELTAS],
				    .code_limit = code_limit_of(cursor),
				    .unit_ns = cursor->reader->time_unit_ns,
				    .last_ns = cursor->summary->last_ns,
				    .time_ns = cursor->chunk_ns,
				    .depth = cursor->depth };
	const size_t left = place.deltas->left;
	const size_t count = skim_calls(&place, rule, events, gaps, capacity);

	if (place.deltas->left < left) {
		cursor->depth = place.depth;
		cursor->time_ns = cursor->chunk_ns = place.time_ns;
		cursor->next_event += left - place.deltas->left;
	}
	return count;
}

static struct cursor_step skim_chunk(struct trace_cursor *cursor, const struct skim_rule *rule,
				     struct event *events, size_t capacity)
{
	struct value_weaver *weaver = cursor->weaver;
	const uint64_t first = cursor->next_event;
	uint32_t gaps[SKIM_EVENTS + 1];
	size_t count;

	if (!weaver) {
		count = skim(cursor, rule, events, gaps, MIN(capacity, SKIM_EVENTS));
		return (struct cursor_step){ cursor->next_event - first, count, cursor->time_ns };
	}
	weaver->next = 0;
	weaver->count = skim(cursor, rule, weaver->events, weaver->gaps, WEAVER_EVENTS);
	count = value_weaver_read(weaver, events, capacity);
	cursor->reader->damage.catalog_damaged |= weaver->damaged;
	return (struct cursor_step){ cursor->next_event - first, count,
				     value_weaver_is_empty(weaver) ? cursor->time_ns :
								     events[count - 1].time_ns };
}

struct cursor_step trace_cursor_skim(struct trace_cursor *cursor, const struct skim_rule *rule,
				     struct event *events, size_t capacity)
{
	struct cursor_step step = { 0 };

	if (rule->quick_ns && cursor->left[COLUMN_DELTAS].left && !is_mending(cursor) &&
	    (!cursor->weaver || value_weaver_is_empty(cursor->weaver)))
		step = skim_chunk(cursor, rule, events, capacity);
	if (step.passed)
		return step;
	step.passed = step.stored = trace_cursor_read(cursor, events, capacity);
	step.last_ns = step.stored ? events[step.stored - 1].time_ns : 0;
	return step;
}

bool trace_cursor_has_more_values(const struct trace_cursor *cursor)
{
	return cursor->weaver && value_weaver_is_among_values(cursor->weaver);
}

uint64_t trace_cursor_end_ns(const struct trace_cursor *cursor)
{
	const struct trace_catalog *catalog = &cursor->reader->catalog;

	if (cursor->tail_lost || !catalog->extents[cursor->task].complete)
		return cursor->time_ns;
	return MAX(cursor->time_ns, catalog->tasks[cursor->task].end_ns);
}
