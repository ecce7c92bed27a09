/* The filter against a naive model; patterns; and the names that they match. */
#include <sys/param.h>

#include "tests/unit/traces.h"
#include "user/filter/filter.h"
#include "user/symbols/demangle.h"

static const char *const names[] = { "a", "b", "c", "d", "e", "library" };

struct model {
	const struct filter_options *options;
	char rules[COUNT_OF(names)]; /* the last one given for each function: 'F', 'N' or 0 */
	bool selects;
};

/* Judges a call by looking at all its callers. */
static bool is_kept(const struct model *model, const event_list *path, uint64_t duration_ns)
{
	bool selected = !model->selects;
	size_t level = 0;

	array_for_each(push, path) {
		if (model->rules[push->value] == 'N')
			return false;
		selected |= model->rules[push->value] == 'F';
		level = model->rules[push->value] == 'F' ? 1 : level + 1;
	}
	return selected && (!model->options->max_depth || level <= model->options->max_depth) &&
	       duration_ns >= model->options->min_duration_ns &&
	       !(model->options->no_libcall &&
		 path->items[path->count - 1].value == COUNT_OF(names) - 1);
}

static event_list run_model(const struct model *model, const event_list *events)
{
	bool *kept = must_calloc(events->count, sizeof(*kept));
	size_t *pushed_at = must_calloc(events->count, sizeof(*pushed_at));
	event_list path = { 0 }, result = { 0 };

	for (size_t i = 0; i < events->count; i++) {
		if (event_pushes(events->items[i].kind)) {
			pushed_at[path.count] = i;
			array_push(&path, events->items[i]);
		} else if (path.count) {
			size_t push = pushed_at[path.count - 1];

			kept[i] = kept[push] =
				is_kept(model, &path,
					events->items[i].time_ns - events->items[push].time_ns);
			path.count--;
		}
	}
	for (size_t i = 0; i < events->count; i++)
		if (kept[i])
			array_push(&result, events->items[i]);
	free(kept);
	free(pushed_at);
	array_free(&path);
	return result;
}

static void collect(void *context, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		array_push((event_list *)context, events[i]);
}

static event_list run_filter(const struct filter_options *options, const event_list *events)
{
	struct filter *filter = filter_create(options);
	event_list result = { 0 };
	struct filter_task *task = filter_task_create(filter, collect, &result);

	for (size_t i = 0; i < COUNT_OF(names); i++)
		filter_add_function(
			filter,
			&(struct trace_function){
				names[i], .flags = names[i][1] ? FUNCTION_LIBRARY_CALL : 0 },
			"/bin/demo");
	for (size_t done = 0, count; done < events->count; done += count) {
		count = 1 + random_below(900);
		count = MIN(count, events->count - done);
		filter_task_advance(task, events->items[done].time_ns);
		filter_task_run(task, events->items + done, count);
	}
	filter_task_finish(task);
	filter_destroy(filter);
	return result;
}

static void agrees_with_the_model(void **state)
{
	(void)state;
	for (int round = 0; round < 400; round++) {
		event_list events =
			random_events((struct event_mix){ 2000, COUNT_OF(names), true, 0 });
		struct filter_options options = {
			.max_depth = random_below(2) * random_below(8),
			.min_duration_ns = random_below(2) * random_below(30) * 10,
			.no_libcall = random_below(2),
		};
		struct model model = { .options = &options };
		event_list actual, expected;

		for (uint32_t count = random_below(3) + !options.no_libcall; count; count--) {
			uint32_t function = random_below(COUNT_OF(names));
			bool hide = !random_below(3);

			array_push(&options.rules,
				   (struct filter_rule){
					   pattern_create("-F", names[function], PATTERN_REGEX),
					   hide });
			model.rules[function] = hide ? 'N' : 'F';
			model.selects |= !hide;
		}
		actual = run_filter(&options, &events);
		expected = run_model(&model, &events);
		assert_same_events(&actual, &expected);
		array_for_each(rule, &options.rules)
			pattern_destroy(rule->pattern);
		array_free(&options.rules);
		array_free(&actual);
		array_free(&expected);
		array_free(&events);
	}
}

static void time_filter_keeps_calls_of_unknown_length(void **state)
{
	struct event items[] = {
		{ 10, EVENT_ENTRY, 0 },	 { 20, EVENT_ENTRY, 1 }, { 30, EVENT_SUSPEND, 0 },
		{ 40, EVENT_RESUME, 1 }, { 50, EVENT_EXIT, 0 },	 { 60, EVENT_ENTRY, 2 },
	};
	const event_list events = { items, COUNT_OF(items), 0 };
	event_list actual =
		run_filter(&(struct filter_options){ .min_duration_ns = 1000 }, &events);

	(void)state;
	assert_same_events(&actual, &events);
	array_free(&actual);
}

static void patterns_match(void **state)
{
	static const struct {
		const char *text, *symbol;
		enum pattern_syntax syntax;
		bool matches;
	} cases[] = {
		{ "ab", "abc", PATTERN_REGEX, false },
		{ "^ab", "abc", PATTERN_REGEX, true },
		{ "a*c", "abc", PATTERN_GLOB, true },
		{ "a.c", "abc", PATTERN_GLOB, false },
		{ "git+0x10", "git+0x10", PATTERN_REGEX, true },
		{ "A::operator+", "_ZN1AplEi", PATTERN_REGEX, true },
		{ "A::operator+", "_ZN1AmiEi", PATTERN_REGEX, false },
		{ "A::operator[]", "_ZN1AixEi", PATTERN_REGEX, true },
		{ "_ZN1AixEi", "_ZN1AixEi", PATTERN_REGEX, true },
		{ "f(int)", "_Z1fi", PATTERN_REGEX, true },
		{ "f(int)", "_Z1fl", PATTERN_REGEX, false },
		{ "Widget.*", "_Z1f6Widget", PATTERN_REGEX, false },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct pattern *pattern = pattern_create("-F", cases[i].text, cases[i].syntax);

		if (pattern_matches(pattern, cases[i].symbol) != cases[i].matches)
			fail_msg("%s on %s", cases[i].text, cases[i].symbol);
		pattern_destroy(pattern);
	}
	assert_null(pattern_create("-F", "a(", PATTERN_REGEX));
}

static void names_are_short(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
		{ "_ZNSoC1Ev", "std::basic_ostream::basic_ostream" },
		{ "_ZZ4mainENKUliE_clEi", "main::$_0::operator()" },
		{ "_ZN12_GLOBAL__N_14anonEi.isra.0", "_GLOBAL__N_1::anon" },
		{ "_ZN1AcviEv", "A::operator(cast)" },
		{ "_ZdlPvm", "operator delete" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RINvCs1_4demo4workmE", "demo::work" },
	};
	char *symbol = must_format("_Z5000x%04999dv", 0), *name = demangle(symbol, DEMANGLE_SIMPLE);

	(void)state;
	assert_non_null(name);
	assert_memory_equal(name, symbol + 6, 5000);
	free(name);
	free(symbol);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		name = demangle(cases[i][0], DEMANGLE_SIMPLE);
		assert_non_null(name);
		assert_string_equal(name, cases[i][1]);
		free(name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_the_model),
		cmocka_unit_test(time_filter_keeps_calls_of_unknown_length),
		cmocka_unit_test(patterns_match),
		cmocka_unit_test(names_are_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
