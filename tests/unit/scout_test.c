/* Reading ahead gives the timeline's runs and ticks, in their order, wherever it is stopped. */
#include <unistd.h>

#include "tests/unit/traces.h"
#include "user/base/parallel.h"
#include "user/timeline/scout.h"

#define FUNCTIONS 5
#define TASKS 3
#define TASK_EVENTS 300000

/* All that a reader is given. What is no event stands there with a kind that none has. */
struct account {
	event_list events;
	size_t runs_left;
	size_t ticks_left;
};

static bool note_tick(void *context, double fraction_done)
{
	struct account *account = context;

	array_push(&account->events,
		   (struct event){ (uint64_t)(fraction_done * 1e9), EVENT_KINDS + 2, 0 });
	return --account->ticks_left;
}

static bool note_run(struct account *account, const struct timeline_run *run)
{
	array_push(&account->events,
		   (struct event){ run->end_ns, EVENT_KINDS + run->cut, run->task });
	collect_events(&account->events, run->events, run->count);
	return --account->runs_left;
}

static void check(struct session *session, bool merged, struct account limits)
{
	struct account expected = limits, actual = limits;
	struct timeline_options options = { merged, .tick = note_tick, .context = &expected };
	struct timeline *timeline = timeline_open(session, &options);
	struct timeline_run run;
	struct scout *scout;

	while (timeline_next(timeline, &run) && note_run(&expected, &run))
		continue;
	timeline_close(timeline);
	options.context = &actual;
	scout = scout_open(session, &options);
	assert_non_null(scout);
	while (scout_next(scout, &run) && note_run(&actual, &run))
		continue;
	scout_close(scout);
	assert_true(expected.events.count > 0);
	assert_same_events(&actual.events, &expected.events);
	array_free(&actual.events);
	array_free(&expected.events);
}

static void gives_what_the_timeline_does(void **state)
{
	static const struct filter_options nearly_nothing = { .min_duration_ns = 100000 };
	static const struct session_options choices[] = {
		{ 0 },
		{ .filter = &nearly_nothing },
		{ .end = { BOUND_ELAPSED, 1000000 } },
	};
	event_list tasks[TASKS];
	int fd;

	(void)state;
	if (usable_cpus() < 2) {
		print_message("it needs two CPUs\n");
		skip();
	}
	for (size_t i = 0; i < TASKS; i++)
		tasks[i] = random_events((struct event_mix){ TASK_EVENTS, FUNCTIONS, false, 0 });
	fd = make_trace((struct trace_recipe){ tasks, TASKS, NULL, FUNCTIONS, 0, 0, 0 });
	for (size_t choice = 0; choice < COUNT_OF(choices); choice++) {
		struct session *session = session_open(fd, "trace", &choices[choice]);

		for (int merged = 0; merged < 2; merged++) {
			check(session, merged, (struct account){ { 0 }, SIZE_MAX, SIZE_MAX });
			check(session, merged, (struct account){ { 0 }, 1, SIZE_MAX });
			check(session, merged, (struct account){ { 0 }, 500, SIZE_MAX });
			check(session, merged, (struct account){ { 0 }, SIZE_MAX, 1 });
			check(session, merged, (struct account){ { 0 }, SIZE_MAX, 3 });
		}
		session_close(session);
	}
	for (size_t i = 0; i < TASKS; i++)
		array_free(&tasks[i]);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(gives_what_the_timeline_does) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
