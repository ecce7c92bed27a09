/* The trace file gives back what was written, from any chunk on, and survives damage. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/cursor.h"
#include "format/writer_state.h"
#include "tests/unit/traces.h"

/* Also checks what a cursor promises of any file. */
static event_list read_from(struct trace_reader *reader, size_t chunk)
{
	struct trace_cursor *cursor = trace_cursor_open(reader, chunk, NULL);
	struct event batch[300];
	event_list events = { 0 };
	size_t count, depth = 0;
	uint64_t time_ns = 0;

	while ((count = trace_cursor_read(cursor, batch,
					  CURSOR_SMALLEST_READ + random_below(290)))) {
		for (const struct event *event = batch; event < batch + count; event++) {
			assert_true(event->time_ns >= time_ns);
			assert_true(depth || !event_pops(event->kind));
			assert_true(!event_pushes(event->kind) ||
				    event->value < trace_reader_catalog(reader)->function_count);
			time_ns = event->time_ns;
			depth += event_pushes(event->kind) - event_pops(event->kind);
			array_push(&events, *event);
		}
	}
	trace_cursor_close(cursor);
	return events;
}

/* The pushes that are open before event @first, the stack's id in front of them, then the rest. */
static event_list resumed_at(const event_list *events, size_t first)
{
	event_list open = { 0 }, result = { 0 };
	uint32_t stack_id = 0;

	for (const struct event *event = events->items; event < events->items + first; event++) {
		if (event_pushes(event->kind))
			array_push(&open, *event);
		if (event_pops(event->kind) && open.count)
			open.count--;
		stack_id = event->kind == EVENT_STACK ? event->value : stack_id;
	}
	for (size_t i = first; i < events->count; i++)
		array_push(&open, events->items[i]);
	if (stack_id && open.count)
		array_push(&result, (struct event){ open.items[0].time_ns, EVENT_STACK, stack_id });
	array_for_each(event, &open)
		array_push(&result, *event);
	array_free(&open);
	return result;
}

static void check_seek(struct trace_reader *reader, const event_list *events, size_t chunk)
{
	event_list actual = read_from(reader, chunk), expected;
	size_t same = 0, first;

	/* The chunk starts where the common tail does, or after pushes that look the same. */
	while (same < actual.count && same < events->count &&
	       !memcmp(&actual.items[actual.count - 1 - same],
		       &events->items[events->count - 1 - same], sizeof(struct event)))
		same++;
	assert_true(same > 0);
	first = events->count - same;
	expected = resumed_at(events, first);
	if (expected.count + 1 == actual.count && actual.items[0].kind == EVENT_STACK)
		memmove(actual.items, actual.items + 1, --actual.count * sizeof(struct event));
	assert_same_events(&actual, &expected);
	array_free(&actual);
	array_free(&expected);
}

static off_t check_round_trip(struct event_mix mix, uint32_t flush_every)
{
	event_list events = random_events(mix), actual;
	int fd = make_trace(
		(struct trace_recipe){ &events, 1, NULL, mix.functions, flush_every, 0, 0 });
	struct trace_reader *reader = trace_reader_open(fd);
	const struct trace_extent *extent = trace_reader_catalog(reader)->extents;
	off_t size = lseek(fd, 0, SEEK_END);

	actual = read_from(reader, 0);
	assert_same_events(&actual, &events);
	assert_true(extent->complete);
	assert_false(trace_reader_damage(reader)->unfinished);
	for (int i = 0; i < 4; i++)
		check_seek(reader, &events, random_below((uint32_t)extent->chunk_count));
	trace_reader_close(reader);
	array_free(&actual);
	array_free(&events);
	close(fd);
	return size;
}

static void round_trip(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < 30; i++)
		check_round_trip((struct event_mix){ 1 + random_below(3000), 1 + i, i % 2, 0 },
				 i * 3);
	check_round_trip((struct event_mix){ 300000, 40000, false, 0 }, 0);
	check_round_trip((struct event_mix){ 30000, 9, true, 0 }, 10); /* several pieces of index */
}

static void deep_stacks_are_not_repeated(void **state)
{
	(void)state;
	assert_in_range(check_round_trip((struct event_mix){ 600000, 1, true, 300000 }, 1000), 1,
			2000000);
}

/* Returns how many events still read exactly as they were written. */
static size_t read_harmed(int fd, const event_list *events)
{
	struct trace_reader *reader = trace_reader_open(fd);
	const struct trace_damage *damage;
	event_list actual = { 0 };
	size_t intact = 0, at = 0;

	assert_non_null(reader);
	if (trace_reader_catalog(reader)->task_count &&
	    trace_reader_catalog(reader)->extents->chunk_count)
		actual = read_from(reader, 0);
	array_for_each(event, &actual) {
		while (at < events->count && events->items[at].time_ns < event->time_ns)
			at++;
		if (at < events->count && !memcmp(event, &events->items[at], sizeof(*event))) {
			intact++;
			at++;
		}
	}
	damage = trace_reader_damage(reader);
	if (intact < events->count)
		assert_true(damage->unfinished || damage->stopped_early || damage->missing_events ||
			    damage->catalog_damaged);
	array_free(&actual);
	trace_reader_close(reader);
	close(fd);
	return intact;
}

static void damage_costs_only_its_chunks(void **state)
{
	(void)state;
	for (size_t i = 0; i < 200; i++) {
		event_list events =
			random_events((struct event_mix){ 4000, 5, false, i % 2 * 1000 });
		int fd = make_trace((struct trace_recipe){ &events, 1, NULL, 5, 100, 0, 0 });
		uint32_t size = (uint32_t)lseek(fd, 0, SEEK_END);
		uint32_t offset = 300 + random_below(size - 300), noise = random_below(INT32_MAX);

		assert_int_equal(pwrite(fd, &noise, sizeof(noise), offset), sizeof(noise));
		if (i % 4 < 2) /* Without its end, the file has to be scanned. */
			assert_int_equal(ftruncate(fd, size - 1), 0);
		assert_in_range(read_harmed(fd, &events), 3600, 4000);
		array_free(&events);
	}
}

static void truncation_keeps_the_whole_chunks(void **state)
{
	event_list events = random_events((struct event_mix){ 4000, 5, false, 0 });

	(void)state;
	for (uint32_t percent = 1; percent < 100; percent++) {
		int fd = make_trace((struct trace_recipe){ &events, 1, NULL, 5, 100, 0, 0 });

		assert_int_equal(ftruncate(fd, lseek(fd, 0, SEEK_END) * percent / 100), 0);
		assert_true(read_harmed(fd, &events) + 900 >= 40 * percent);
	}
	array_free(&events);
}

static void the_size_limit_is_never_passed(void **state)
{
	event_list events = random_events((struct event_mix){ 100000, 5, false, 0 });

	(void)state;
	for (uint64_t limit = 8000; limit < 60000; limit += 3001) {
		int fd = make_trace((struct trace_recipe){ &events, 1, NULL, 5, 100, limit, 0 });

		assert_in_range(lseek(fd, 0, SEEK_END), limit / 2, limit);
		assert_in_range(read_harmed(fd, &events), 1, events.count - 1);
	}
	array_free(&events);
}

static uint32_t add_one(struct trace_writer *writer, enum catalog_kind kind)
{
	if (kind == CATALOG_MODULE)
		return trace_writer_add_module(writer, &(struct trace_module){ .path = "module" });
	if (kind == CATALOG_FUNCTION)
		return trace_writer_add_function(writer, &(struct trace_function){ .name = "f" });
	return trace_writer_add_task(writer, &(struct trace_task){ .name = "task" });
}

static void a_trace_stops_when_its_numbers_run_out(void **state)
{
	static const enum catalog_kind kinds[] = { CATALOG_MODULE, CATALOG_FUNCTION, CATALOG_TASK };
	const struct event call[] = { { START_NS, EVENT_ENTRY, 0 },
				      { START_NS + 10, EVENT_EXIT, 0 } };

	(void)state;
	for (size_t at = 0; at < COUNT_OF(kinds); at++) {
		int fd = memfd_create("trace", 0);
		struct trace_writer *writer = trace_writer_create(
			fd, &(struct trace_writer_options){ .time_unit_ns = 10 });
		struct trace_stream *stream;
		struct trace_reader *reader;

		for (size_t each = 0; each < COUNT_OF(kinds); each++)
			add_one(writer, kinds[each]);
		stream = trace_stream_open(writer, 0);
		trace_stream_append(stream, call, COUNT_OF(call));
		trace_stream_close(stream);
		writer->counts[kinds[at]] = TRACE_NUMBER_LIMIT - 1;
		for (int more = 0; more < 3; more++)
			assert_true(add_one(writer, kinds[at]) < TRACE_NUMBER_LIMIT);
		assert_int_equal(trace_writer_finish(writer), -EOVERFLOW);

		reader = trace_reader_open(fd);
		assert_true(trace_reader_damage(reader)->stopped_early);
		assert_false(trace_reader_damage(reader)->catalog_damaged);
		assert_int_equal(trace_reader_catalog(reader)->extents->event_count, 2);
		trace_reader_close(reader);
		close(fd);
	}
}

static void other_files_are_refused(void **state)
{
	static const struct {
		off_t offset;
		int error;
	} cases[] = { { 25, EBADMSG }, { 21, EPROTONOSUPPORT }, { 9, EMEDIUMTYPE } };
	int fd = make_trace((struct trace_recipe){ 0 });

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(trace_file_is_trace(fd));
		assert_int_equal(pwrite(fd, "x", 1, cases[i].offset), 1);
		assert_null(trace_reader_open(fd));
		assert_int_equal(errno, cases[i].error);
	}
	assert_false(trace_file_is_trace(fd));
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(round_trip),
		cmocka_unit_test(deep_stacks_are_not_repeated),
		cmocka_unit_test(damage_costs_only_its_chunks),
		cmocka_unit_test(truncation_keeps_the_whole_chunks),
		cmocka_unit_test(the_size_limit_is_never_passed),
		cmocka_unit_test(a_trace_stops_when_its_numbers_run_out),
		cmocka_unit_test(other_files_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
