/* Passing over quick calls changes nothing that a filter gives. */
#include <string.h>
#include <unistd.h>

#include "format/cursor.h"
#include "tests/unit/traces.h"
#include "user/timeline/timeline.h"

#define FUNCTIONS 5
#define BATCH 512

static void add_values(event_list *events, uint64_t time_ns)
{
	const uint32_t shape = random_below(random_below(1000) ? 200 : 20000);

	array_push(events, (struct event){ time_ns, EVENT_VALUES, shape });
	for (uint32_t left = random_below(random_below(500) ? 4 : VALUE_WORD_LIMIT); left; left--)
		array_push(events, (struct event){ time_ns, EVENT_WORD, random_below(99) });
}

/* Mostly close together, so that windows are long. One in @rarity ends a window, and one in @valued
 * has values. */
static event_list close_events(size_t count, uint32_t rarity, uint32_t valued)
{
	event_list plain = random_events(
		(struct event_mix){ count, FUNCTIONS, true, random_below(2) * random_below(900) });
	event_list events = { 0 };
	uint64_t time_ns = START_NS;

	plain.count -= random_below(2) * random_below((uint32_t)count / 2);
	array_for_each(event, &plain) {
		event->time_ns = time_ns +=
			10 * (uint64_t)random_below(random_below(rarity) ? 4 : 600);
		if (event->kind == EVENT_EXIT && !random_below(rarity))
			event->kind = EVENT_UNWIND;
		if (event->kind == EVENT_ENTRY && event->value && random_below(rarity / 10))
			event->value = FUNCTIONS - 1;
		array_push(&events, *event);
		while (valued && !random_below(valued))
			add_values(&events, time_ns);
		if (!random_below(rarity))
			array_push(&events, (struct event){ time_ns, EVENT_MARK, 0 });
	}
	array_free(&plain);
	return events;
}

static uint64_t some_limit_ns(void)
{
	return 1 + random_below(1 << (8 + random_below(11)));
}

static void maybe_add(struct filter_options *options, char letter, const char *action)
{
	const uint32_t function = random_below(FUNCTIONS);
	struct filter_rule rule;
	char *text;

	if (random_below(letter == SLOW_LETTER ? 2 : 8))
		return;
	text = letter == SLOW_LETTER || strchr(action, '=') ?
		       must_format("f%u%s%luns", function, action, some_limit_ns()) :
		       must_format("f%u%s", function, action);
	assert_true(rule_parse(&rule, letter, text, PATTERN_REGEX));
	array_push(&options->rules, rule);
	free(text);
}

static struct filter_options some_options(void)
{
	struct filter_options options = { .max_depth = random_below(4) ? 0 : random_below(60) };

	maybe_add(&options, SLOW_LETTER, "@");
	if (options.rules.count)
		maybe_add(&options, SLOW_LETTER, "@");
	if (!random_below(options.rules.count ? 4 : 2))
		options.min_duration_ns = some_limit_ns();
	for (const char *letter = "FNHC"; *letter; letter++)
		maybe_add(&options, *letter, "");
	maybe_add(&options, 'T', "@time=");
	maybe_add(&options, 'T', "@trace");
	if (!options.rules.count && !options.min_duration_ns)
		options.max_depth = 1 + random_below(60);
	return options;
}

static void check(int fd, const event_list *events, const struct filter_options *filter)
{
	const struct session_options options = { .filter = filter };
	struct session *session = session_open(fd, "trace", &options);
	struct timeline *timeline = timeline_open(session, &(struct timeline_options){ 0 });
	event_list actual = { 0 }, expected = { 0 };
	struct filter_task *task;
	struct timeline_run run;

	while (timeline_next(timeline, &run))
		collect_events(&actual, run.events, run.count);
	timeline_close(timeline);
	task = filter_task_create(session->filter, collect_events, &expected);
	/* One by one, they take none of the filter's own short cuts either. */
	array_for_each(event, events)
		filter_task_run(task, event, 1);
	filter_task_end(task, session->catalog->tasks->end_ns);
	filter_task_finish(task);
	assert_same_events(&actual, &expected);
	array_free(&actual);
	array_free(&expected);
	session_close(session);
}

static void filters_give_the_same(void **state)
{
	(void)state;
	for (uint32_t round = 0; round < 60; round++) {
		event_list events = close_events(20000, 30 << round % 10,
						 round % 7 < 3 ? 0 : 2 << round % 7 * 3 % 9);
		int fd = make_trace((struct trace_recipe){ &events, 1, NULL, FUNCTIONS,
							   round % 3 * 2000, 0, 0 });

		for (int turn = 0; turn < 10; turn++) {
			struct filter_options options = some_options();

			check(fd, &events, &options);
			array_for_each(rule, &options.rules)
				pattern_destroy(rule->pattern);
			array_free(&options.rules);
		}
		array_free(&events);
		close(fd);
	}
}

static void most_quick_calls_are_never_made(void **state)
{
	event_list events = close_events(200000, 100000, 0);
	int fd = make_trace((struct trace_recipe){ &events, 1, NULL, FUNCTIONS, 0, 0, 0 });
	struct session *session = session_open(fd, "trace", &(struct session_options){ 0 });
	struct trace_cursor *cursor = trace_cursor_open(session->reader, 0, NULL);
	const struct skim_rule rule = { .quick_ns = 1000000, .exits = SIZE_MAX };
	size_t passed = 0, stored = 0;
	struct event batch[BATCH];
	struct cursor_step step;

	(void)state;
	while ((step = trace_cursor_skim(cursor, &rule, batch, BATCH)).passed) {
		passed += step.passed;
		stored += step.stored;
	}
	assert_int_equal(passed, events.count);
	assert_in_range(stored, 1, events.count / 10);
	trace_cursor_close(cursor);
	session_close(session);
	array_free(&events);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_give_the_same),
		cmocka_unit_test(most_quick_calls_are_never_made),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
