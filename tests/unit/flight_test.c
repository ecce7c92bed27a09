/* The flight recorder keeps the latest events, in whatever order their chunks come. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/flight.h"
#include "format/reader.h"
#include "tests/unit/traces.h"

#define THREADS 3000
#define STEP_NS 1000

/* Each thread makes one call, at the moment of its own number. */
struct thread {
	struct trace_stream *stream;
	struct trace_task about;
	uint32_t number;
};

static struct trace_writer *writer;
static struct thread threads[THREADS];
static struct trace_reader *reader;
static int fd;

static uint64_t moment(size_t thread)
{
	return START_NS + thread * STEP_NS;
}

static void begin(uint64_t max_bytes)
{
	const struct trace_writer_options options = { 10, max_bytes,
						      .flight_bytes = FLIGHT_SMALLEST_BYTES };

	writer = trace_writer_create(-1, &options);
	trace_writer_add_module(writer, &(struct trace_module){ .path = "program" });
	trace_writer_add_function(writer, &(struct trace_function){ .name = "call" });
}

/* The calls of the first @sleepers never return. */
static void run_threads(size_t sleepers)
{
	for (uint32_t at = 0; at < THREADS; at++) {
		const struct event call[] = { { moment(at), EVENT_ENTRY, 0 },
					      { moment(at) + 10, EVENT_EXIT, 0 } };
		struct thread *thread = &threads[at];

		thread->about = (struct trace_task){ "thread", moment(at), .tid = FIRST_TID + at };
		thread->number = trace_writer_add_task(writer, &thread->about);
		thread->stream = trace_stream_open(writer, thread->number);
		trace_stream_append(thread->stream, call, at < sleepers ? 1 : 2);
	}
}

static void end_thread(size_t at, uint64_t end_ns)
{
	trace_stream_close(threads[at].stream);
	threads[at].stream = NULL;
	threads[at].about.end_ns = end_ns;
	trace_writer_update_task(writer, threads[at].number, &threads[at].about);
}

static void end_in_any_order(size_t first)
{
	for (size_t left = THREADS - first; left;) {
		size_t at = first + random_below(THREADS - first);

		if (threads[at].stream) {
			end_thread(at, moment(at) + 10);
			left--;
		}
	}
}

static const struct trace_catalog *take_snapshot(void)
{
	struct trace_snapshot *snapshot;
	bool shortened;

	trace_flight_hold(writer);
	for (size_t at = 0; at < THREADS; at++)
		trace_stream_restate(threads[at].stream);
	snapshot = trace_snapshot_take(writer, moment(THREADS), "in a test");
	trace_flight_let_go(writer);
	fd = memfd_create("snapshot", 0);
	assert_int_equal(trace_snapshot_save(snapshot, fd, &shortened), 0);
	trace_snapshot_free(snapshot);
	reader = trace_reader_open(fd);
	assert_non_null(reader);
	assert_int_equal(trace_reader_damage(reader)->missing_events, 0);
	return trace_reader_catalog(reader);
}

/* The snapshot has a chunk of each of the first @sleepers, and every call since its start. */
static void expect_whole(size_t sleepers, size_t fewest_calls)
{
	const struct trace_catalog *catalog = take_snapshot();
	size_t calls = 0, found_calls = 0, found_sleepers = 0;

	for (size_t at = sleepers; at < THREADS; at++)
		calls += moment(at) + 10 >= catalog->window.start_ns;
	for (uint32_t at = 0; at < catalog->task_count; at++) {
		if (catalog->tasks[at].tid - FIRST_TID < sleepers)
			found_sleepers += catalog->extents[at].chunk_count > 0;
		else
			found_calls += catalog->extents[at].last_ns >= catalog->window.start_ns;
	}
	assert_int_equal(found_sleepers, sleepers);
	assert_int_equal(found_calls, calls);
	assert_in_range(calls, fewest_calls, 400);
}

static int finish(void **state)
{
	(void)state;
	trace_reader_close(reader);
	close(fd);
	for (size_t at = 0; at < THREADS; at++)
		trace_stream_close(threads[at].stream);
	return trace_writer_finish(writer);
}

/* 64K holds about 170 of these threads. */
static void test_the_latest_come_first(void **state)
{
	(void)state;
	begin(0);
	run_threads(0);
	for (size_t left = THREADS; left; left--)
		end_thread(left - 1, moment(left - 1) + 10);
	expect_whole(0, 110);
}

static void test_they_come_in_any_order(void **state)
{
	(void)state;
	begin(0);
	run_threads(0);
	end_in_any_order(0);
	expect_whole(0, 110);
}

static void test_they_come_while_a_snapshot_is_awaited(void **state)
{
	(void)state;
	begin(0);
	run_threads(0);
	trace_flight_hold(writer);
	end_in_any_order(0);
	trace_flight_let_go(writer);
	expect_whole(0, 110);
}

static void test_sleepers_push_nothing_out(void **state)
{
	(void)state;
	begin(0);
	run_threads(2000);
	end_in_any_order(2000);
	expect_whole(2000, 110);
}

static void test_sleepers_that_were_killed_keep_their_frames(void **state)
{
	(void)state;
	begin(0);
	run_threads(2000);
	end_in_any_order(2000);
	for (size_t at = 0; at < 2000; at++)
		end_thread(at, moment(THREADS));
	expect_whole(2000, 100);
}

static void test_sleepers_are_forgotten_with_their_end(void **state)
{
	(void)state;
	begin(0);
	run_threads(2000);
	for (size_t at = 0; at < 2000; at++)
		end_thread(at, moment(2000));
	end_in_any_order(2000);
	assert_in_range(take_snapshot()->task_count, 110, 400);
}

static void test_a_small_file_has_the_latest_calls_before_all_sleepers(void **state)
{
	const struct trace_catalog *catalog;
	struct stat about;

	(void)state;
	begin(100000);
	run_threads(2000);
	end_in_any_order(2000);
	catalog = take_snapshot();
	assert_in_range(catalog->window.start_ns, moment(2000), moment(THREADS - 20));
	assert_int_equal(catalog->extents[catalog->task_count - 1].event_count, 2);
	assert_int_equal(fstat(fd, &about), 0);
	assert_in_range(about.st_size, 20000, 100000);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, finish)
	const struct CMUnitTest tests[] = {
		TEST(test_the_latest_come_first),
		TEST(test_they_come_in_any_order),
		TEST(test_they_come_while_a_snapshot_is_awaited),
		TEST(test_sleepers_push_nothing_out),
		TEST(test_sleepers_that_were_killed_keep_their_frames),
		TEST(test_sleepers_are_forgotten_with_their_end),
		TEST(test_a_small_file_has_the_latest_calls_before_all_sleepers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
