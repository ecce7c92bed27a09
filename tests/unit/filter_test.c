/* The filter against a naive model; patterns; and the names that they match. */
#include <string.h>
#include <sys/param.h>

#include "tests/unit/traces.h"
#include "user/filter/filter.h"
#include "user/symbols/demangle.h"

static const char *const names[] = { "a", "b", "c", "d", "e", "library" };

#define FUNCTIONS COUNT_OF(names)

struct model {
	const struct filter_options *options;
	struct trigger triggers[FUNCTIONS];
	uint32_t flags; /* of all rules */
};

static uint32_t size_of(uint32_t function)
{
	return 10 * (function + 1);
}

/* The innermost frame of @path, up to @last, whose trigger has @flag; or NULL. */
static const struct trigger *innermost(const struct model *model, const event_list *path,
				       size_t last, uint32_t flag, size_t *depth)
{
	for (*depth = last + 1; (*depth)--;)
		if (model->triggers[path->items[*depth].value].flags & flag)
			return &model->triggers[path->items[*depth].value];
	*depth = 0;
	return NULL;
}

/* Judges the call at @last by looking at all its callers. @shown says which of them are. */
static bool is_shown(const struct model *model, const event_list *path, size_t last,
		     const bool *shown)
{
	const struct filter_options *options = model->options;
	uint32_t function = path->items[last].value;
	uint32_t levels = options->max_depth ?: UINT32_MAX, size = options->min_size;
	const struct trigger *trigger;
	size_t depth, first = 0;

	if (innermost(model, path, last, TRIGGER_EXCLUDE, &depth))
		return false;
	while (model->flags & TRIGGER_SELECT &&
	       !(model->triggers[path->items[first].value].flags & TRIGGER_SELECT))
		if (++first > last)
			return false;
	trigger = innermost(model, path, last, TRIGGER_SIZE, &depth);
	if (trigger && depth >= first)
		size = trigger->size;
	trigger = innermost(model, path, last, TRIGGER_SELECT | TRIGGER_DEPTH, &depth);
	if (trigger && trigger->flags & TRIGGER_DEPTH)
		levels = trigger->depth;
	for (; depth < last; depth++)
		levels -= shown[depth];
	return levels && size_of(function) >= size &&
	       !(model->triggers[function].flags & TRIGGER_HIDE) &&
	       !(options->no_libcall && function == FUNCTIONS - 1);
}

/* Whether the innermost call of @path earns a place for itself and its callers. */
static bool earns(const struct model *model, const event_list *path, uint64_t end_ns)
{
	const struct event *push = &path->items[path->count - 1];
	uint32_t flags = model->triggers[push->value].flags;
	size_t depth;
	const struct trigger *timed = innermost(model, path, path->count - 1, TRIGGER_TIME, &depth);

	if (flags & TRIGGER_TRACE)
		return true;
	return (flags & TRIGGER_CALLER || !(model->flags & TRIGGER_CALLER)) &&
	       end_ns - push->time_ns >= (timed ? timed->time_ns : model->options->min_duration_ns);
}

static event_list run_model(const struct model *model, const event_list *events)
{
	bool *kept = must_calloc(events->count, sizeof(*kept));
	bool *shown = must_calloc(events->count, sizeof(*shown));
	bool *earned = must_calloc(events->count, sizeof(*earned));
	size_t *pushed_at = must_calloc(events->count, sizeof(*pushed_at));
	event_list path = { 0 }, result = { 0 };

	for (size_t i = 0; i < events->count; i++) {
		size_t last = path.count - !event_pushes(events->items[i].kind);

		if (event_pushes(events->items[i].kind)) {
			array_push(&path, events->items[i]);
			pushed_at[last] = i;
			shown[last] = is_shown(model, &path, last, shown);
			earned[last] = false;
		} else if (path.count) {
			if (earns(model, &path, events->items[i].time_ns))
				memset(earned, true, path.count);
			kept[i] = kept[pushed_at[last]] = shown[last] && earned[last];
			path.count--;
		}
	}
	for (size_t i = 0; i < events->count; i++)
		if (kept[i])
			array_push(&result, events->items[i]);
	free(kept);
	free(shown);
	free(earned);
	free(pushed_at);
	array_free(&path);
	return result;
}

static event_list run_filter(const struct filter_options *options, const event_list *events)
{
	struct filter *filter = filter_create(options);
	event_list result = { 0 };
	struct filter_task *task = filter_task_create(filter, collect_events, &result);

	for (size_t i = 0; i < COUNT_OF(names); i++)
		filter_add_function(filter,
				    &(struct trace_function){
					    names[i], .size = size_of(i),
					    .flags = names[i][1] ? FUNCTION_LIBRARY_CALL : 0 },
				    "/bin/demo");
	filter_add_shape(filter, &(struct value_shape){ SHAPE_ARGUMENTS, 1,
							&(struct value_field){ .type = VALUE_SIGNED,
									       .size = 4,
									       .argument = 1 } });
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

static const struct filter_rule *add_rule(struct filter_options *options, char letter,
					  const char *text)
{
	struct filter_rule rule;

	assert_true(rule_parse(&rule, letter, text, PATTERN_REGEX));
	array_push(&options->rules, rule);
	return &options->rules.items[options->rules.count - 1];
}

static void free_rules(struct filter_options *options)
{
	array_for_each(rule, &options->rules)
		pattern_destroy(rule->pattern);
	array_free(&options->rules);
}

static void add_random_rule(struct filter_options *options, struct model *model)
{
	static const char *const actions[] = { "filter", "filter",  "notrace", "hide",	 "caller",
					       "trace",	 "depth=2", "time=90", "size=35" };
	uint32_t function = random_below(FUNCTIONS);
	char *text =
		must_format("%s@%s", names[function], actions[random_below(COUNT_OF(actions))]);
	const struct trigger *trigger = &add_rule(options, 'T', text)->trigger;

	trigger_merge(&model->triggers[function], trigger);
	model->flags |= trigger->flags;
	free(text);
}

static void agrees_with_the_model(void **state)
{
	(void)state;
	for (int round = 0; round < 1500; round++) {
		event_list events = random_events((struct event_mix){ 600, FUNCTIONS, true, 0 });
		struct filter_options options = {
			.max_depth = random_below(2) * random_below(8),
			.min_size = !random_below(4) * 25,
			.min_duration_ns = random_below(2) * random_below(30) * 10,
			.no_libcall = random_below(2),
		};
		struct model model = { .options = &options };
		event_list actual, expected;

		for (uint32_t count = random_below(4) + !options.no_libcall; count; count--)
			add_random_rule(&options, &model);
		actual = run_filter(&options, &events);
		expected = run_model(&model, &events);
		assert_same_events(&actual, &expected);
		free_rules(&options);
		array_free(&actual);
		array_free(&expected);
		array_free(&events);
	}
}

static void conditions_test_arguments(void **state)
{
	static const char *const cases[][2] = {
		{ "a@if:arg1==2", "2" },    { "a@if:arg1!=2", "-013" }, { "a@if:arg1<0", "-" },
		{ "a@if:arg1>=0x2", "23" }, { "a@if:arg1<=-1", "-" },	{ "a@if:arg1&2", "-23" },
		{ "a@if:arg1>1", "23" },    { "a@if:arg2==2", "" },
	};
	event_list events = { 0 };

	(void)state;
	for (int argument = -1; argument <= 3; argument++) {
		array_push(&events, (struct event){ 10, EVENT_ENTRY, 0 });
		array_push(&events, (struct event){ 10, EVENT_VALUES, 0 });
		array_push(&events, (struct event){ 10, EVENT_WORD, argument });
		array_push(&events, (struct event){ 10, EVENT_EXIT, 0 });
	}
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct filter_options options = { 0 };
		char kept[8] = "";
		event_list actual;

		add_rule(&options, 'F', cases[i][0]);
		actual = run_filter(&options, &events);
		array_for_each(event, &actual)
			if (event->kind == EVENT_WORD)
				kept[strlen(kept)] = "-0123"[event->value + 1];
		assert_string_equal(kept, cases[i][1]);
		assert_int_equal(actual.count, 4 * strlen(kept));
		free_rules(&options);
		array_free(&actual);
	}
	array_free(&events);
}

static void bad_triggers_are_refused(void **state)
{
	static const char *const texts[] = {
		"a",	   "a@",	  "a@libc",    "a@dpeth=2",	    "a@depth=x",
		"a@time=", "a@color=tan", "a@read=me", "a@if:arg0==1,hide", "a@if:arg1=1,hide",
		"@hide",
	};
	struct filter_rule rule;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (rule_parse(&rule, 'T', texts[i], PATTERN_REGEX))
			fail_msg("%s", texts[i]);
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
		{ "b::f", "_ZN1a1b1fEv", PATTERN_REGEX, true },
		{ "b::f", "_ZN1a2ab1fEv", PATTERN_REGEX, false },
		{ "::f", "_ZN1a1b1fEv", PATTERN_REGEX, true },
		{ "f", "_ZN1a1b1fEv", PATTERN_REGEX, false },
		{ "b::f(int*)", "_ZN1a1b1fEPi", PATTERN_REGEX, true },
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
		cmocka_unit_test(conditions_test_arguments),
		cmocka_unit_test(bad_triggers_are_refused),
		cmocka_unit_test(patterns_match),
		cmocka_unit_test(names_are_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
