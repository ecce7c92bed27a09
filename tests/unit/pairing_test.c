/* Pairing: raw events in, nested events out. Functions are letters here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "user/capture/pairing.h"

#define HOME_LOW 0x7000000
#define HOME 0x7800000
#define OTHER_HOME 0x9800000
#define ELSEWHERE 0x100000
#define HIDDEN 'h'
#define TEXT_BYTES (1 << 20)

/* In place of the catalog: a site's id is its function's number. */
const uint32_t *catalog_known_sites(const struct catalog *catalog)
{
	static uint32_t *known;

	(void)catalog;
	if (!known) {
		known = must_calloc(SITE_ID_LIMIT, sizeof(*known));
		known[0] = 1;
		for (uint32_t site = 'a'; site <= 'z'; site += 2)
			known[site] = site + 1;
	}
	return known;
}

uint32_t catalog_function(struct catalog *catalog, uint32_t site)
{
	(void)catalog;
	return site >= 'a' && site <= 'z' ? site : NO_FUNCTION;
}

uint32_t catalog_function_at(struct catalog *catalog, uint32_t layout, uint64_t address)
{
	(void)layout;
	return address == HIDDEN ? NO_FUNCTION : catalog_function(catalog, address);
}

bool catalog_may_return_twice(const struct catalog *catalog)
{
	(void)catalog;
	return false;
}

/* No function has values. */
const struct recipes *const *catalog_recipes(const struct catalog *catalog)
{
	(void)catalog;
	return NULL;
}

/* Events as text: `a` enters, `)` exits, `!` unwinds, `?` closes, `^` suspends, `+a` resumes. */
struct thread {
	struct pairing pairing;
	char *text;
	size_t length;
	size_t depth;
	uint64_t last_ns;
};

static struct pair_workspace *workspace;
static struct stack_set stacks;
static struct thread one, two;
static uint64_t ticks;

static const struct tick_span first_span = { .start_ticks = 1000,
					     .start_ns = 5000,
					     .end_ns = 5000 + (1 << 29),
					     .length = 1 << 30,
					     .short_length = 1 << 30,
					     .ns_per_tick = INT64_C(1) << 31 };
static struct tick_span span;
static int64_t ticks_since_span;

/* In place of the clock. */
int64_t tick_span_now(const struct tick_span *present)
{
	return present->length + ticks_since_span;
}

static void next_round(void)
{
	span.start_ticks += span.length;
	span.start_ns = span.end_ns;
	span.end_ns += span.length / 2;
}

static void collect(void *context, const struct batch *batch)
{
	static const char *const signs[EVENT_KINDS] = {
		[EVENT_ENTRY] = "",    [EVENT_RESUME] = "+", [EVENT_INHERIT] = "=",
		[EVENT_EXIT] = ")",    [EVENT_UNWIND] = "!", [EVENT_CLOSE] = "?",
		[EVENT_SUSPEND] = "^", [EVENT_STACK] = "",   [EVENT_LOST] = "#",
	};
	struct thread *thread = context;

	for (const struct event *event = batch->events; event < batch->events + batch->count;
	     event++) {
		assert_true(event->time_ns >= thread->last_ns && event->time_ns <= span.end_ns);
		assert_true(thread->depth > 0 || !event_pops(event->kind));
		thread->last_ns = event->time_ns;
		thread->depth += event_pushes(event->kind) - event_pops(event->kind);
		if (thread->length + 3 < TEXT_BYTES)
			thread->length += sprintf(thread->text + thread->length,
						  event_pushes(event->kind) ? "%s%c" : "%s",
						  signs[event->kind], event->value);
	}
}

static void start_thread(struct thread *thread, uint64_t home)
{
	struct lane_start start = { .stack_low = home - (HOME - HOME_LOW), .stack_high = home + 8 };

	*thread = (struct thread){ .text = must_calloc(TEXT_BYTES, 1) };
	pairing_start(&thread->pairing, &start, &stacks, span.start_ns, collect, thread);
}

static int set_up(void **state)
{
	(void)state;
	span = first_span;
	ticks_since_span = 0;
	ticks = span.start_ticks;
	workspace = pair_workspace_create(NULL);
	start_thread(&one, HOME);
	start_thread(&two, OTHER_HOME);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	pairing_finish(&one.pairing, 0);
	pairing_finish(&two.pairing, 0);
	stack_set_clear(&stacks);
	pair_workspace_destroy(workspace);
	free(one.text);
	free(two.text);
	return 0;
}

static enum pair_stop feed(struct thread *thread, int64_t turn, uint32_t code, uint64_t sp,
			   union raw_payload payload)
{
	struct raw_event slots[2] = { raw_event_make(ticks += 20, code, sp) };
	struct pair_run run = {
		.workspace = workspace,
		.span = &span,
		.turn = turn,
		.next = slots,
		.end = slots + 1 + raw_has_payload(code >> RAW_KIND_SHIFT),
	};

	memcpy(&slots[1], &payload, sizeof(payload));
	return pairing_run(&thread->pairing, &run);
}

static void raw(struct thread *thread, uint32_t kind, uint32_t value, uint64_t sp)
{
	assert_int_equal(
		feed(thread, WHOLE_TURN, raw_code(kind, value), sp, (union raw_payload){ 0 }),
		PAIR_AT_END);
}

static void with_payload(uint32_t kind, uint64_t sp, union raw_payload payload)
{
	assert_int_equal(feed(&one, WHOLE_TURN, raw_code(kind, 0), sp, payload), PAIR_AT_END);
}

static void scope(char function, uint64_t sp, uint32_t call_site)
{
	with_payload(RAW_SCOPE_ENTRY, sp,
		     (union raw_payload){ .scope = { function, 1, call_site } });
}

static void declare(uint64_t sp, uint64_t low, uint64_t high)
{
	with_payload(RAW_STACK, sp, (union raw_payload){ .stack = { low, high } });
}

static void test_times_are_interpolated(void **state)
{
	(void)state;
	raw(&one, RAW_ENTRY, 'a', HOME);
	assert_int_equal(one.last_ns, 5010);
	ticks += 2000;
	raw(&one, RAW_EXIT, 0, HOME);
	assert_int_equal(one.last_ns, 6020);
	ticks = span.start_ticks + span.length;
	assert_int_equal(feed(&one, WHOLE_TURN, 'a', HOME, (union raw_payload){ 0 }), PAIR_TOO_NEW);
}

static void test_a_round_that_is_held_up_leaves_later_events_alone(void **state)
{
	(void)state;
	ticks += 100 * span.length;
	ticks_since_span = 100 * span.length;
	assert_int_equal(feed(&one, WHOLE_TURN, 'a', HOME, (union raw_payload){ 0 }), PAIR_TOO_NEW);
	ticks_since_span = 0;
	assert_int_equal(feed(&one, WHOLE_TURN, 'a', HOME, (union raw_payload){ 0 }), PAIR_AT_END);
}

/* Reads @event, if there is one, up to a letter of @kind from @time_ns, and then that. */
static void deliver(const struct raw_event *event, enum post_kind kind, uint64_t time_ns)
{
	const struct letter letter = { .post = { time_ns, kind, .code = 's' } };
	struct pair_run run = {
		workspace, &span, WHOLE_TURN, event, event ? event + 1 : NULL, .letter = &letter
	};

	if (event)
		assert_int_equal(pairing_run(&one.pairing, &run), PAIR_TOO_NEW);
	assert_true(pairing_take_letter(&one.pairing, &run));
}

static enum pair_stop offer(const struct raw_event *event)
{
	return pairing_run(&one.pairing, &(struct pair_run){ workspace, &span, WHOLE_TURN, event,
							     .end = event + 1 });
}

/* The thread reads the clock, loses the CPU, and writes the event while a round is being read. */
static void test_a_late_event_waits_for_the_switch_back(void **state)
{
	(void)state;
	raw(&one, RAW_ENTRY, 'a', HOME);
	for (int error_ns = 0; error_ns <= 2000; error_ns += 2000) {
		const struct raw_event late =
			raw_event_make(span.start_ticks + 10000, 'b', HOME - 16);

		deliver(NULL, POST_ENTER, span.start_ns + 6000 - error_ns);
		next_round();
		assert_int_equal(offer(&late), PAIR_TOO_NEW);
		assert_int_equal(offer(&late), PAIR_TOO_NEW);
		next_round();
		deliver(&late, POST_LEAVE_TOP, span.start_ns + 100);
		assert_int_equal(offer(&late), PAIR_AT_END);
		ticks = span.start_ticks + 1000;
		raw(&one, RAW_EXIT, 0, HOME - 16);
	}
	assert_string_equal(one.text, "as)b)s)b)");
}

static void test_a_late_event_waits_one_round_for_a_lost_switch(void **state)
{
	const struct raw_event late = raw_event_make(ticks + 100, 'b', HOME - 16);

	(void)state;
	raw(&one, RAW_ENTRY, 'a', HOME);
	deliver(NULL, POST_ENTER, span.start_ns + 1000);
	assert_int_equal(offer(&late), PAIR_TOO_NEW);
	next_round();
	assert_int_equal(offer(&late), PAIR_AT_END);
	assert_string_equal(one.text, "as?b");
}

static void test_an_endless_tail_chain_stays_flat(void **state)
{
	(void)state;
	raw(&one, RAW_ENTRY, 'a', HOME);
	for (const char *next = "bcbcbd"; *next; next++)
		raw(&one, RAW_TAIL_ENTRY, *next, HOME);
	raw(&one, RAW_EXIT, 0, HOME);
	assert_string_equal(one.text, "abc))bc))bd)))");
}

static void test_a_frame_without_a_stub_closes_at_the_next_event(void **state)
{
	(void)state;
	raw(&one, RAW_ENTRY, 'a', HOME);
	raw(&one, RAW_BARE_ENTRY, 'b', HOME - 16);
	raw(&one, RAW_ENTRY, 'c', HOME - 16);
	raw(&one, RAW_UNWRAPPED, 0, HOME - 16);
	raw(&one, RAW_EXIT, 0, HOME);
	assert_string_equal(one.text, "ab?c?)");
}

static void test_longjmp_leaves_inlined_scopes_too(void **state)
{
	(void)state;
	scope('a', HOME - 8, 1);
	scope('b', HOME - 8, 1);
	scope('c', HOME - 40, 2);
	raw(&one, RAW_LANDED, 0, HOME);
	scope('d', HOME - 400, 3);
	assert_string_equal(one.text, "abc!!d");
}

static void test_inlined_scopes_do_not_pile_up_under_exceptions(void **state)
{
	(void)state;
	scope('a', HOME - 8, 1);
	for (int round = 0; round < 3; round++) {
		scope('b', HOME - 8, 1);
		scope('c', HOME - 40, 2);
		with_payload(RAW_LANDING, HOME - 4000, (union raw_payload){ .landing_sp = HOME });
	}
	raw(&one, RAW_SCOPE_EXIT, 'a', HOME - 8);
	assert_string_equal(one.text, "abc!!bc!!bc!!)");
}

static void test_a_scope_outlives_its_pushed_arguments(void **state)
{
	(void)state;
	scope('a', HOME - 8, 1);
	scope('b', HOME - 24, 1);
	scope(HIDDEN, HOME - 24, 1);
	raw(&one, RAW_ENTRY, 'c', HOME - 8);
	raw(&one, RAW_EXIT, 0, HOME - 8);
	raw(&one, RAW_SCOPE_EXIT, HIDDEN, HOME - 8);
	raw(&one, RAW_SCOPE_EXIT, 'b', HOME - 8);
	assert_string_equal(one.text, "abc))");
}

static void test_a_coroutine_moves_between_threads_in_turn(void **state)
{
	(void)state;
	raw(&one, RAW_ENTRY, 'a', HOME);
	raw(&one, RAW_ENTRY, 'b', ELSEWHERE);
	raw(&one, RAW_ENTRY, 'c', ELSEWHERE - 32);
	raw(&two, RAW_ENTRY, 'd', OTHER_HOME);
	assert_int_equal(feed(&two, NO_TURN, raw_code(RAW_EXIT, 0), ELSEWHERE - 32,
			      (union raw_payload){ 0 }),
			 PAIR_OUT_OF_TURN);
	raw(&two, RAW_EXIT, 0, ELSEWHERE - 32);
	raw(&two, RAW_EXIT, 0, OTHER_HOME);
	raw(&one, RAW_EXIT, 0, HOME);
	assert_string_equal(one.text, "abc^^)");
	assert_string_equal(two.text, "d+b+c)^)");
}

static void test_a_stack_in_a_local_array_ends_with_its_frame(void **state)
{
	(void)state;
	raw(&one, RAW_ENTRY, 'a', HOME);
	declare(HOME - 9000, HOME - 8000, HOME - 100);
	raw(&one, RAW_ENTRY, 'b', HOME - 9000);
	raw(&one, RAW_ENTRY, 'c', HOME - 200);
	raw(&one, RAW_EXIT, 0, HOME - 9000);
	raw(&one, RAW_EXIT, 0, HOME);
	raw(&one, RAW_ENTRY, 'd', HOME);
	raw(&one, RAW_ENTRY, 'e', HOME - 200);
	raw(&one, RAW_ENTRY, 'f', HOME - 9000);
	assert_string_equal(one.text, "abc^))def");
}

static void test_a_child_inherits_the_open_frames(void **state)
{
	struct fork_snapshot *snapshot;

	(void)state;
	raw(&one, RAW_ENTRY, 'a', HOME);
	raw(&one, RAW_ENTRY, 'b', HOME - 16);
	snapshot = pairing_snapshot(&one.pairing);
	pairing_finish(&two.pairing, 0);
	free(two.text);
	start_thread(&two, HOME);
	pairing_inherit(&two.pairing, snapshot);
	free(snapshot);
	raw(&two, RAW_EXIT, 0, HOME - 16);
	assert_string_equal(two.text, "=a=b)");
}

static uint64_t seed;

static uint64_t pick(uint64_t below)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 16) % below;
}

/* A made-up program with coroutines, which knows what it did. */
struct model {
	uint64_t slots[4][200];
	char names[4][200];
	size_t depths[4];
	size_t current;
	char *end;
};

static uint64_t top_of(size_t stack)
{
	return stack ? ELSEWHERE * (stack + 1) : HOME;
}

static void model_switch(struct model *model, size_t stack)
{
	if (stack == model->current)
		return;
	for (size_t at = 0; model->current && at < model->depths[model->current]; at++)
		*model->end++ = '^';
	for (size_t at = 0; stack && at < model->depths[stack]; at++)
		model->end += sprintf(model->end, "+%c", model->names[stack][at]);
	model->current = stack;
}

static void model_step(struct model *model)
{
	size_t stack = pick(20) ? model->current : pick(4);
	size_t *depth = &model->depths[stack];
	uint64_t *slots = model->slots[stack];
	uint64_t choice = pick(20);

	model_switch(model, stack);
	if (!*depth || (choice < 10 && *depth < COUNT_OF(model->slots[0]))) {
		slots[*depth] = *depth ? slots[*depth - 1] - 16 * (1 + pick(100)) : top_of(stack);
		*model->end++ = model->names[stack][*depth] = (char)('a' + pick(26));
		raw(&one, RAW_ENTRY, model->end[-1], slots[(*depth)++]);
	} else if (choice < 19) {
		*model->end++ = ')';
		raw(&one, RAW_EXIT, 0, slots[--*depth]);
	} else {
		for (size_t kept = 1 + pick(*depth); *depth > kept; --*depth)
			*model->end++ = '!';
		raw(&one, RAW_LANDED, 0, slots[*depth - 1] - 8);
	}
}

static void test_random_programs_match_their_model(void **state)
{
	for (int round = 0; round < 40; round++) {
		char *expected = must_calloc(TEXT_BYTES, 1);
		struct model model = { .end = expected };

		seed = round;
		for (size_t stack = 1; stack < 4 && round % 2; stack++)
			declare(HOME, top_of(stack) - ELSEWHERE / 2, top_of(stack) + 8);
		for (int step = 0; step < 3000; step++)
			model_step(&model);
		assert_string_equal(one.text, expected);
		free(expected);
		tear_down(state);
		set_up(state);
	}
}

/* collect() checks the nesting and the times. */
static void test_nonsense_still_nests(void **state)
{
	static const uint64_t places[] = { 0, HOME - 600, OTHER_HOME - 600, ELSEWHERE, 1L << 47 };

	(void)state;
	seed = 1;
	for (int step = 0; step < 200000; step++) {
		uint64_t place = places[pick(COUNT_OF(places))];
		union raw_payload payload = { .stack = { place + pick(900), place + pick(900) } };
		uint32_t code = raw_code(pick(RAW_KINDS + 1), pick(4) ? 'a' + pick(30) : 0);
		uint64_t true_ticks = ticks;

		if (pick(2))
			payload = (union raw_payload){ .scope = { 'a' + pick(30), 1, pick(3) } };
		if (!pick(50))
			ticks = pick(UINT64_C(1) << RAW_TICK_BITS);
		feed(pick(2) ? &one : &two, WHOLE_TURN, code, place + 4 * pick(200), payload);
		ticks = true_ticks + 20;
	}
	assert_true(one.length > 10000 && two.length > 10000);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(test_times_are_interpolated),
		TEST(test_a_round_that_is_held_up_leaves_later_events_alone),
		TEST(test_a_late_event_waits_for_the_switch_back),
		TEST(test_a_late_event_waits_one_round_for_a_lost_switch),
		TEST(test_an_endless_tail_chain_stays_flat),
		TEST(test_a_frame_without_a_stub_closes_at_the_next_event),
		TEST(test_longjmp_leaves_inlined_scopes_too),
		TEST(test_inlined_scopes_do_not_pile_up_under_exceptions),
		TEST(test_a_scope_outlives_its_pushed_arguments),
		TEST(test_a_coroutine_moves_between_threads_in_turn),
		TEST(test_a_stack_in_a_local_array_ends_with_its_frame),
		TEST(test_a_child_inherits_the_open_frames),
		TEST(test_random_programs_match_their_model),
		TEST(test_nonsense_still_nests),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
