/* Values come back with their owners, however they are batched, sought, damaged or ignored. */
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "format/cursor.h"
#include "format/writer.h"
#include "tests/unit/traces.h"
#include "user/output/values.h"

#define FUNCTIONS 5
#define SHAPES 200

/* An owner's values follow from its time, so that any part of a trace can be checked. */
static void add_values(event_list *events, struct event owner)
{
	uint32_t seed = (uint32_t)(owner.time_ns / 10) * 2654435761u >> 8;

	for (uint32_t set = 0; owner.kind <= EVENT_SUSPEND && set < seed % 3; set++) {
		array_push(events,
			   (struct event){ owner.time_ns, EVENT_VALUES, (seed + set) % SHAPES });
		for (uint32_t word = seed % 499 ? seed % 19 : VALUE_WORD_LIMIT; word > 0; word--)
			array_push(events,
				   (struct event){ owner.time_ns, EVENT_WORD, seed ^ word });
	}
}

static void append_among_events(struct trace_stream *stream, const event_list *events)
{
	for (size_t done = 0, batch; done < events->count; done += batch) {
		batch = 1 + random_below(done % 2 ? 5 : 3000);
		batch = MIN(batch, events->count - done);
		trace_stream_append(stream, events->items + done, batch);
	}
}

/* Cuts @events into batches anywhere but within a set. */
static void send_batches(const event_list *events, batch_sink_fn *sink, void *context)
{
	event_list others = { 0 };
	ARRAY(struct value_set) sets = { 0 };
	ARRAY(uint32_t) words = { 0 };

	for (size_t at = 0; at < events->count;) {
		const size_t end = at + 1 + random_below(at % 2 ? 5 : 3000);

		while (at < MIN(end, events->count)) {
			const struct event *event = &events->items[at++];
			struct value_set set = { event->value, others.count, 0 };

			for (; at < events->count && events->items[at].kind == EVENT_WORD; at++) {
				array_push(&words, events->items[at].value);
				set.word_count++;
			}
			if (event->kind == EVENT_VALUES)
				array_push(&sets, set);
			else
				array_push(&others, *event);
		}
		sink(context, &(struct batch){ others.items, others.count, sets.items, sets.count,
					       words.items });
		others.count = sets.count = words.count = 0;
	}
	array_free(&others);
	array_free(&sets);
	array_free(&words);
}

static void append_batch(void *stream, const struct batch *batch)
{
	trace_stream_append_batch(stream, batch);
}

static void append_apart(struct trace_stream *stream, const event_list *events)
{
	send_batches(events, append_batch, stream);
}

static int write_trace(const event_list *events,
		       void (*append)(struct trace_stream *stream, const event_list *events))
{
	const struct value_field field = { .type = VALUE_HEX, .size = 4 };
	int fd = memfd_create("trace", 0);
	struct trace_writer *writer =
		trace_writer_create(fd, &(struct trace_writer_options){ .time_unit_ns = 10 });
	struct trace_stream *stream;

	trace_writer_add_module(writer, &(struct trace_module){ "m", "" });
	for (int i = 0; i < FUNCTIONS; i++)
		trace_writer_add_function(writer, &(struct trace_function){ .name = "f" });
	for (int i = 0; i < SHAPES; i++)
		trace_writer_add_shape(writer, &(struct value_shape){ SHAPE_RESULT, 1, &field });
	stream = trace_stream_open(
		writer, trace_writer_add_task(writer, &(struct trace_task){ .name = "t" }));
	trace_writer_hurry(writer, append == append_apart);
	append(stream, events);
	trace_stream_close(stream);
	assert_int_equal(trace_writer_finish(writer), 0);
	return fd;
}

static event_list read_trace(struct trace_reader *reader, size_t chunk)
{
	struct trace_cursor *cursor = trace_cursor_open(reader, chunk, NULL);
	struct event batch[CURSOR_SMALLEST_READ + 100];
	event_list events = { 0 };
	size_t count;
	bool more = false;

	while ((count = trace_cursor_read(cursor, batch,
					  CURSOR_SMALLEST_READ + random_below(100)))) {
		assert_int_equal(more, event_is_attached(batch->kind));
		for (size_t i = 0; i < count; i++)
			array_push(&events, batch[i]);
		more = trace_cursor_has_more_values(cursor);
	}
	trace_cursor_close(cursor);
	return events;
}

/* Pushes that mend the stack have no values. Returns how many owners have. */
static size_t check_owners(event_list events)
{
	size_t owners = 0;

	for (size_t at = 0, end; at < events.count; at = end) {
		event_list expected = { 0 };

		for (end = at + 1; end < events.count && event_is_attached(events.items[end].kind);)
			end++;
		if (end == at + 1)
			continue;
		add_values(&expected, events.items[at]);
		assert_same_events(&(event_list){ events.items + at + 1, end - at - 1, 0 },
				   &expected);
		array_free(&expected);
		owners++;
	}
	array_free(&events);
	return owners;
}

static void check_writing(void (*append)(struct trace_stream *stream, const event_list *events))
{
	event_list plain = random_events((struct event_mix){ 200000, FUNCTIONS, false, 0 });
	event_list all = { 0 }, actual;
	struct trace_reader *reader;
	size_t owners, chunks;
	int fd;

	array_for_each(event, &plain) {
		array_push(&all, *event);
		add_values(&all, *event);
	}
	fd = write_trace(&all, append);
	reader = trace_reader_open(fd);
	actual = read_trace(reader, 0);
	assert_same_events(&actual, &all);
	owners = check_owners(actual);
	chunks = trace_reader_catalog(reader)->extents->chunk_count;
	assert_true(chunks > 2);
	for (size_t chunk = 1; chunk < chunks; chunk++)
		assert_in_range(check_owners(read_trace(reader, chunk)), 1, owners - 1);

	assert_int_equal(pwrite(fd, "damage", 6, lseek(fd, 0, SEEK_END) / 2), 6);
	assert_in_range(check_owners(read_trace(reader, 0)), 1, owners - 1);
	trace_reader_close(reader);
	close(fd);

	fd = write_trace(&all, append);
	reader = trace_reader_open(fd);
	trace_reader_ignore_values(reader, true);
	actual = read_trace(reader, 0);
	assert_same_events(&actual, &plain);
	trace_reader_close(reader);
	close(fd);
	array_free(&actual);
	array_free(&plain);
	array_free(&all);
}

static void values_stay_with_their_owners(void **state)
{
	(void)state;
	check_writing(append_among_events);
	check_writing(append_apart);
}

static void weave(void *context, const struct batch *batch)
{
	event_list *woven = context;

	batch_weave(batch, woven->count ? woven->items[woven->count - 1].time_ns : 0,
		    collect_events, woven);
}

static void batches_are_woven_back(void **state)
{
	event_list plain = random_events((struct event_mix){ 20000, FUNCTIONS, false, 0 });
	event_list all = { 0 }, woven = { 0 };

	(void)state;
	array_for_each(event, &plain) {
		array_push(&all, *event);
		add_values(&all, *event);
	}
	send_batches(&all, weave, &woven);
	assert_same_events(&woven, &all);
	array_free(&woven);
	array_free(&plain);
	array_free(&all);
}

static void expect_text(const struct value_shape *shape, const struct values *values, size_t words,
			const char *expected)
{
	struct bytes text = { 0 };

	format_shape(&text, shape, values->words, words, DEMANGLE_SIMPLE);
	bytes_put(&text, "", 1);
	assert_string_equal((char *)text.data, expected);
	bytes_free(&text);
}

static void details_are_formatted(void **state)
{
	static const struct value_name names[] = { { "A", 1 }, { "\033B", 4 } };
	static const struct value_field fields[] = {
		{ "bits", .type = VALUE_FLAGS, .size = 2, .name_count = 2, .names = names },
		{ "grew", "KB", VALUE_DIFFERENCE, .size = 8 },
		{ "got", .type = VALUE_SYSCALL_RESULT, .size = 4 },
		{ "in", "box", VALUE_STRUCT, .members = 2 },
		{ "text", .type = VALUE_STRING },
		{ "code", .type = VALUE_SYMBOL },
	};
	const struct value_shape shape = { SHAPE_DETAILS, COUNT_OF(fields), fields };
	static struct values values;

	(void)state;
	values_begin(&values, 0);
	values_put_number(&values, 0x15, 2);
	values_put_number(&values, 12, 8);
	values_put_number(&values, (uint64_t)-2, 4);
	values_put_string(&values, "\xe2\x80\xa8z\xe2\x80", 6, true);
	values_put_symbol(&values, 1, "_ZN1n1fEv");
	expect_text(&shape, &values, values.count,
		    "bits=\\x1bB|A|0x10 grew=+12KB got=-ENOENT "
		    "in=box{text=\"\\xe2\\x80\\xa8z\\xe2\\x80\"..., code=&n::f}");
	expect_text(&shape, &values, 6,
		    "bits=\\x1bB|A|0x10 grew=+12KB got=-ENOENT in=box{text=?, code=?}");
}

static void whole_floats_look_like_the_others(void **state)
{
	static const struct value_field field = { .type = VALUE_FLOAT, .size = sizeof(double) };
	static const double numbers[] = { 0,	      1,	  7.5,		1 + 0x1p-30, 1e6,
					  0x1p31 - 2, 0x1p31 - 1, 0x1p31 - 0.5, 0x1p31,	     1e20 };
	struct values values;

	(void)state;
	for (size_t i = 0; i < 2 * COUNT_OF(numbers); i++) {
		const double number = i % 2 ? -numbers[i / 2] : numbers[i / 2];
		char *expected = must_format("%f", number);

		values_begin(&values, 0);
		values_put_bytes(&values, &number, sizeof(number));
		expect_text(&(struct value_shape){ SHAPE_RESULT, 1, &field }, &values, values.count,
			    expected);
		free(expected);
	}
}

/* Few words and shapes, so that sets come back often, and nearly alike. */
static void remembered_texts_are_the_fresh_ones(void **state)
{
	struct value_field fields[20];
	struct value_shape shapes[COUNT_OF(fields)];
	const struct trace_catalog catalog = { .shapes = shapes };
	const struct session session = { &(struct session_options){ 0 }, .catalog = &catalog };
	struct value_memo *memo = value_memo_create();
	struct bytes fresh = { 0 }, remembered = { 0 };

	(void)state;
	for (uint32_t i = 0; i < COUNT_OF(fields); i++) {
		fields[i] =
			(struct value_field){ .type = i % 2 ? VALUE_HEX : VALUE_SIGNED, .size = 4 };
		shapes[i] = (struct value_shape){ SHAPE_RESULT, i + 1, fields };
	}
	for (int round = 0; round < 50000; round++) {
		uint32_t words[COUNT_OF(fields)], shape = random_below(COUNT_OF(shapes));
		const size_t count = shape + random_below(2);
		struct event events[1 + COUNT_OF(words)];

		for (size_t i = 0; i < count; i++)
			words[i] = random_below(8) ? (uint32_t)(round / 1000 % 2) << 31 : 1;
		values_spell(events, 0, shape, words, count);
		fresh.size = remembered.size = 0;
		format_shape(&fresh, &shapes[shape], words, count, DEMANGLE_SIMPLE);
		format_roles(&(struct value_texts){ .of_role[SHAPE_RESULT] = &remembered },
			     &session, memo, events, events + 1 + count);
		assert_int_equal(remembered.size, fresh.size);
		assert_memory_equal(remembered.data, fresh.data, fresh.size);
	}
	bytes_free(&fresh);
	bytes_free(&remembered);
	free(memo);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_stay_with_their_owners),
		cmocka_unit_test(batches_are_woven_back),
		cmocka_unit_test(remembered_texts_are_the_fresh_ones),
		cmocka_unit_test(whole_floats_look_like_the_others),
		cmocka_unit_test(details_are_formatted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
