/* --slow and --slowest against naive models, on one stack and across coroutines. */
#include <sys/param.h>
#include <unistd.h>

#include "tests/unit/traces.h"
#include "user/analysis/slowest.h"

static const char *const names[] = { "a", "b", "c", "d" };

#define FUNCTIONS COUNT_OF(names)
#define NEVER UINT64_MAX

static void add_rule(struct filter_options *options, char letter, const char *name, uint64_t ns)
{
	char *text = ns == NEVER ? must_strdup(name) : must_format("%s@%luns", name, ns);
	struct filter_rule rule;

	assert_true(rule_parse(&rule, letter, text, PATTERN_REGEX));
	array_push(&options->rules, rule);
	free(text);
}

static void free_rules(struct filter_options *options)
{
	array_for_each(rule, &options->rules)
		pattern_destroy(rule->pattern);
	array_free(&options->rules);
}

static struct filter *make_filter(const struct filter_options *options)
{
	struct filter *filter = filter_create(options);

	for (size_t i = 0; i < FUNCTIONS; i++)
		filter_add_function(filter, &(struct trace_function){ .name = names[i] }, "/demo");
	return filter;
}

/* As a recorder does: in batches that may part values from their owner. */
static event_list record(const struct filter_options *options, const event_list *events)
{
	struct filter *filter = make_filter(options);
	event_list result = { 0 };
	struct filter_task *task = filter_task_create(filter, collect_events, &result);

	for (size_t done = 0, count; done < events->count; done += count) {
		count = 1 + random_below(200);
		count = MIN(count, events->count - done);
		if (!random_below(3) && events->items[done].kind < EVENT_VALUES)
			filter_task_advance(task, events->items[done].time_ns);
		filter_task_run(task, events->items + done, count);
	}
	filter_task_end(task, events->items[events->count - 1].time_ns);
	filter_task_finish(task);
	filter_destroy(filter);
	return result;
}

/* Keeps all from the push of a slow call to the values of its pop, but for the calls of @hidden. */
static event_list model(const event_list *events, const uint64_t *limits_ns, uint32_t hidden)
{
	int *covers = must_calloc(events->count + 1, sizeof(*covers)), cover = 0;
	bool *is_hidden = must_calloc(events->count, sizeof(*is_hidden));
	ARRAY(size_t) open = { 0 };
	event_list result = { 0 };

	for (size_t at = 0; at < events->count || open.count; at += at < events->count) {
		const struct event *event = &events->items[MIN(at, events->count - 1)], *push;
		size_t end = MIN(at + 1, events->count);

		if (at < events->count && event->kind == EVENT_ENTRY) {
			array_push(&open, at);
			is_hidden[at] = event->value == hidden;
		} else if (at < events->count && event->kind != EVENT_EXIT) {
			is_hidden[at] = is_hidden[at - 1];
		} else if (open.count) {
			push = &events->items[open.items[--open.count]];
			if (at < events->count)
				is_hidden[at] = push->value == hidden;
			while (end < events->count && events->items[end].kind >= EVENT_VALUES)
				end++;
			if (event->time_ns - push->time_ns >= limits_ns[push->value])
				covers[push - events->items]++, covers[end]--;
		}
	}
	for (size_t at = 0; at < events->count; at++)
		if ((cover += covers[at]) && !is_hidden[at])
			array_push(&result, events->items[at]);
	free(covers);
	free(is_hidden);
	array_free(&open);
	return result;
}

static event_list with_values(event_list plain)
{
	event_list events = { 0 };

	array_for_each(event, &plain) {
		array_push(&events, *event);
		if (random_below(4))
			continue;
		array_push(&events, (struct event){ event->time_ns, EVENT_VALUES, 0 });
		array_push(&events, (struct event){ event->time_ns, EVENT_WORD, random_below(99) });
	}
	array_free(&plain);
	return events;
}

static void compare_with_model(size_t count, uint32_t longest_ns)
{
	event_list events =
		with_values(random_events((struct event_mix){ count, FUNCTIONS, true, 0 }));
	uint32_t hidden = random_below(3 * FUNCTIONS);
	struct filter_options options = { 0 };
	uint64_t limits_ns[FUNCTIONS];
	event_list actual, expected;

	events.count -= random_below(2) * random_below((uint32_t)count / 2);
	for (size_t i = 0; i < FUNCTIONS; i++) {
		limits_ns[i] =
			i && random_below(2) ? NEVER : random_below(1 + random_below(longest_ns));
		if (limits_ns[i] != NEVER)
			add_rule(&options, SLOW_LETTER, names[i], limits_ns[i]);
	}
	if (hidden < FUNCTIONS)
		add_rule(&options, 'H', names[hidden], NEVER);
	actual = record(&options, &events);
	expected = model(&events, limits_ns, hidden);
	assert_same_events(&actual, &expected);
	free_rules(&options);
	array_free(&actual);
	array_free(&expected);
	array_free(&events);
}

static void agrees_with_the_model(void **state)
{
	(void)state;
	for (int round = 0; round < 2000; round++)
		compare_with_model(400, 60000);
}

static void huge_calls_are_held_compressed(void **state)
{
	(void)state;
	for (int round = 0; round < 10; round++)
		compare_with_model(250000, 90000000);
}

/* Lets coroutines that each run a() again and again move between two tasks. */
struct switching {
	event_list tasks[2];
	ARRAY(struct outer_call) calls;
};

static struct switching switch_at_random(void)
{
	struct switching run = { 0 };
	uint64_t time_ns = START_NS, began_ns[3] = { 0 };

	for (uint32_t step = 0; step < 120 || began_ns[0] || began_ns[1] || began_ns[2]; step++) {
		uint32_t task = step < 2 ? step : random_below(2), stack = random_below(3);
		event_list *events = &run.tasks[task];
		bool returns = step >= 120 || !random_below(3);

		time_ns += 10 + 10 * (uint64_t)random_below(9);
		array_push(events, (struct event){ time_ns, EVENT_STACK, stack + 1 });
		array_push(
			events,
			(struct event){ time_ns, began_ns[stack] ? EVENT_RESUME : EVENT_ENTRY, 0 });
		began_ns[stack] = began_ns[stack] ?: time_ns;
		time_ns += 10;
		array_push(events,
			   (struct event){ time_ns, returns ? EVENT_EXIT : EVENT_SUSPEND, 0 });
		array_push(events, (struct event){ time_ns, EVENT_STACK, 0 });
		if (returns) {
			array_push(&run.calls, (struct outer_call){ began_ns[stack], time_ns,
								    .stack_id = stack + 1 });
			began_ns[stack] = 0;
		}
	}
	return run;
}

static void assert_slow_pieces(const struct switching *run, size_t task, const event_list *actual,
			       uint64_t limit_ns)
{
	const struct event *seen = actual->items, *const end = seen + actual->count;
	uint32_t stack_id = 0;

	for (size_t at = 0; at < run->tasks[task].count; at += 4) {
		const struct event *piece = &run->tasks[task].items[at];
		const struct outer_call *call = run->calls.items;

		while (call->stack_id != piece->value || call->end_ns < piece->time_ns)
			call++;
		if (call->end_ns - call->start_ns < limit_ns)
			continue;
		if (seen < end && seen->kind == EVENT_STACK)
			stack_id = seen++->value;
		assert_int_equal(stack_id, piece->value);
		assert_true(end - seen >= 2);
		assert_memory_equal(seen, piece + 1, 2 * sizeof(*seen));
		seen += 2;
	}
	assert_ptr_equal(seen, end);
}

static void record_in_turns(const struct filter_options *options, const struct switching *run,
			    event_list results[2])
{
	struct filter *filter = make_filter(options);
	struct filter_task *tasks[] = { filter_task_create(filter, collect_events, &results[0]),
					filter_task_create(filter, collect_events, &results[1]) };
	size_t done[2] = { 0 };

	while (done[0] < run->tasks[0].count || done[1] < run->tasks[1].count) {
		size_t next = done[0] == run->tasks[0].count ||
			      (done[1] < run->tasks[1].count &&
			       run->tasks[1].items[done[1]].time_ns <
				       run->tasks[0].items[done[0]].time_ns);
		const struct event *piece = &run->tasks[next].items[done[next]];

		filter_task_run(tasks[next], piece, 4);
		done[next] += 4;
		if (!random_below(5))
			filter_task_advance(tasks[random_below(2)], piece[3].time_ns);
	}
	filter_task_finish(tasks[0]);
	filter_task_finish(tasks[1]);
	filter_destroy(filter);
}

static void read_back(const struct filter_options *options, const struct switching *run,
		      event_list results[2])
{
	int fd = make_trace((struct trace_recipe){ run->tasks, 2, names, .functions = FUNCTIONS });
	const struct session_options selection = { .filter = options };
	struct session *session = session_open(fd, "test", &selection);
	struct timeline *timeline = timeline_open(session, &(struct timeline_options){ 0 });
	struct timeline_run part;

	while (timeline_next(timeline, &part))
		collect_events(&results[part.task], part.events, part.count);
	timeline_close(timeline);
	session_close(session);
	close(fd);
}

static void free_switching(struct switching *run)
{
	array_free(&run->tasks[0]);
	array_free(&run->tasks[1]);
	array_free(&run->calls);
}

static void suspended_calls_are_judged_whole(void **state)
{
	(void)state;
	for (int round = 0; round < 200; round++) {
		struct switching run = switch_at_random();
		uint64_t limit_ns = 10 * (uint64_t)random_below(100);
		struct filter_options options = { 0 };
		event_list results[2] = { 0 };

		add_rule(&options, SLOW_LETTER, "a", limit_ns);
		(round % 2 ? read_back : record_in_turns)(&options, &run, results);
		for (size_t task = 0; task < 2; task++) {
			assert_slow_pieces(&run, task, &results[task], limit_ns);
			array_free(&results[task]);
		}
		free_rules(&options);
		free_switching(&run);
	}
}

static int longest_first(const void *left, const void *right)
{
	const struct outer_call *a = left, *b = right;
	int64_t order = (int64_t)(b->end_ns - b->start_ns - (a->end_ns - a->start_ns));

	return (order ?: (int64_t)(a->start_ns - b->start_ns)) < 0 ? -1 : 1;
}

static void assert_ranked(struct switching *run, size_t task_count, size_t wanted)
{
	int fd =
		make_trace((struct trace_recipe){ run->tasks, task_count, .functions = FUNCTIONS });
	const struct session_options all = { 0 };
	struct session *session = session_open(fd, "test", &all);
	struct slowest slowest;

	qsort(run->calls.items, run->calls.count, sizeof(struct outer_call), longest_first);
	slowest_find(&slowest, session, &(struct analysis_options){ 0 }, wanted);
	assert_int_equal(slowest.call_count, run->calls.count);
	assert_int_equal(slowest.calls.count, MIN(wanted, run->calls.count));
	for (size_t at = 0; at < slowest.calls.count; at++) {
		assert_int_equal(slowest.calls.items[at].start_ns, run->calls.items[at].start_ns);
		assert_int_equal(slowest.calls.items[at].end_ns, run->calls.items[at].end_ns);
	}
	array_free(&slowest.calls);
	session_close(session);
	free_switching(run);
	close(fd);
}

/* The second trace is long enough to be read in several stretches of time. */
static void the_longest_calls_are_found(void **state)
{
	struct switching run = switch_at_random();
	uint64_t start_ns = 0;
	size_t depth = 0;

	(void)state;
	assert_ranked(&run, 2, 1000);
	run.tasks[0] = random_events((struct event_mix){ 1200000, FUNCTIONS, true, 0 });
	array_for_each(event, &run.tasks[0]) {
		if (event->kind == EVENT_ENTRY && !depth++)
			start_ns = event->time_ns;
		if (event->kind == EVENT_EXIT && !--depth)
			array_push(&run.calls,
				   (struct outer_call){ start_ns, .end_ns = event->time_ns });
	}
	assert_ranked(&run, 1, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_the_model),
		cmocka_unit_test(huge_calls_are_held_compressed),
		cmocka_unit_test(suspended_calls_are_judged_whole),
		cmocka_unit_test(the_longest_calls_are_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
