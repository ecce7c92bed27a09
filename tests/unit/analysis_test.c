/* The profile and the call tree against a naive model, over whole traces and over ranges. */
#include <sys/param.h>
#include <unistd.h>

#include "tests/unit/traces.h"
#include "user/analysis/overhead.h"
#include "user/analysis/profile.h"
#include "user/analysis/tree.h"

#define FUNCTIONS 6
#define TASKS 3

struct model {
	uint64_t start_ns, end_ns;
	struct totals totals[FUNCTIONS];
	uint64_t longest_ns[FUNCTIONS];
	struct tree *tree; /* each call is taken out of its node, so that nothing should be left */
};

static uint32_t child_of(const struct tree *tree, uint32_t parent, uint32_t function)
{
	uint32_t child = tree->first_child[parent];

	while (child && tree->nodes[child].function != function)
		child = tree->next_sibling[child];
	return child;
}

/* Takes the call at *@at with all its callees, and returns its time within the range. */
static uint64_t take_call(struct model *model, const struct event **at, uint32_t parent)
{
	const struct event *entry = (*at)++, *exit;
	struct totals *totals = &model->totals[entry->value];
	uint32_t node = child_of(model->tree, parent, entry->value);
	uint64_t children_ns = 0, total_ns;

	totals->open++;
	while ((*at)->kind == EVENT_ENTRY)
		children_ns += take_call(model, at, node);
	totals->open--;
	exit = (*at)++;
	if (exit->time_ns < model->start_ns || entry->time_ns > model->end_ns)
		return 0;
	total_ns = MIN(exit->time_ns, model->end_ns) - MAX(entry->time_ns, model->start_ns);
	totals->calls++;
	totals->total_ns += totals->open ? 0 : total_ns;
	totals->self_ns += total_ns - children_ns;
	model->longest_ns[entry->value] = MAX(model->longest_ns[entry->value], total_ns);
	model->tree->nodes[node].calls--;
	model->tree->nodes[node].total_ns -= total_ns;
	return total_ns;
}

static void check(int fd, const event_list *tasks, const struct session_options *options)
{
	struct session *session = session_open(fd, "trace", options);
	struct tree tree;
	struct model model = { session->start_ns, session->end_ns, .tree = &tree };
	struct profile profile;

	profile_build(&profile, session, &(struct analysis_options){ .spreads = true });
	tree_build(&tree, session, &(struct analysis_options){ 0 });
	for (const event_list *task = tasks; task < tasks + TASKS; task++)
		for (const struct event *at = task->items; at < task->items + task->count;)
			take_call(&model, &at, TREE_ROOT);
	for (size_t i = 0; i < FUNCTIONS; i++) {
		assert_int_equal(profile.functions[i].calls, model.totals[i].calls);
		assert_int_equal(profile.functions[i].total_ns, model.totals[i].total_ns);
		assert_int_equal(profile.functions[i].self_ns, model.totals[i].self_ns);
		assert_int_equal(profile.spreads[i].total.max_ns, model.longest_ns[i]);
	}
	assert_true(tree.count > 1);
	for (uint32_t i = 1; i < tree.count; i++)
		assert_int_equal(tree.nodes[i].calls | tree.nodes[i].total_ns, 0);
	tree_free(&tree);
	profile_free(&profile);
	session_close(session);
}

static void agrees_with_the_model(void **state)
{
	(void)state;
	for (uint32_t round = 0; round < 20; round++) {
		uint64_t start_ns = 10 * (uint64_t)random_below(50000);
		event_list tasks[TASKS];
		int fd;

		for (size_t i = 0; i < TASKS; i++)
			tasks[i] = random_events((struct event_mix){ 10000, FUNCTIONS, true, 0 });
		fd = make_trace(
			(struct trace_recipe){ tasks, TASKS, NULL, FUNCTIONS, round * 50, 0, 0 });
		check(fd, tasks, &(struct session_options){ 0 });
		check(fd, tasks,
		      &(struct session_options){
			      .start = { BOUND_ELAPSED, start_ns },
			      .end = { BOUND_ELAPSED, start_ns + random_below(300000) } });
		for (size_t i = 0; i < TASKS; i++)
			array_free(&tasks[i]);
		close(fd);
	}
}

static void percentiles_are_within_a_hundredth(void **state)
{
	(void)state;
	for (uint64_t duration_ns = 0; duration_ns < UINT64_C(1) << 56;
	     duration_ns += 1 + duration_ns / 300) {
		struct histogram histogram = { 0 };
		const uint64_t error_ns = duration_ns / 100;

		histogram_add(&histogram, duration_ns / 2);
		histogram_add(&histogram, duration_ns);
		histogram_add(&histogram, duration_ns * 2);
		assert_in_range(histogram_rank_ns(&histogram, 2), duration_ns - error_ns,
				duration_ns + error_ns);
		histogram_free(&histogram);
	}
}

static int trace_at_pace(event_list *events, size_t events_a_step)
{
	for (size_t at = 0; at < events->count; at++)
		events->items[at].time_ns = START_NS + 10 * (at / events_a_step);
	return make_trace((struct trace_recipe){ events, 1, NULL, FUNCTIONS, 0, 0, 0 });
}

/*
 * With one step of the clock from each event to the next, times count the hooks. There are as many
 * where events share a step.
 */
static void counts_the_hooks_of_hidden_calls(void **state)
{
	event_list events = random_events((struct event_mix){ 300000, FUNCTIONS, true, 0 });
	const int fd = trace_at_pace(&events, 1), fast_fd = trace_at_pace(&events, 3);

	(void)state;
	for (uint32_t depth = 0; depth < 4; depth++) {
		const struct session_options options = { .filter = &(struct filter_options){
								 .max_depth = depth } };
		struct session *session = session_open(fd, "trace", &options);
		struct hook_counts *hooks =
			overhead_count_hooks(session, &(struct analysis_options){ 0 });
		struct session *fast = session_open(fast_fd, "trace", &options);
		struct hook_counts *fast_hooks =
			overhead_count_hooks(fast, &(struct analysis_options){ 0 });
		struct profile profile;

		profile_build(&profile, session, &(struct analysis_options){ 0 });
		assert_memory_equal(fast_hooks, hooks, FUNCTIONS * sizeof(*hooks));
		for (size_t i = 0; i < FUNCTIONS; i++) {
			assert_int_equal(hooks[i].total * 10, profile.functions[i].total_ns);
			assert_int_equal(hooks[i].self * 10, profile.functions[i].self_ns);
		}
		profile_free(&profile);
		free(hooks);
		free(fast_hooks);
		session_close(session);
		session_close(fast);
	}
	array_free(&events);
	close(fast_fd);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_the_model),
					    cmocka_unit_test(percentiles_are_within_a_hundredth),
					    cmocka_unit_test(counts_the_hooks_of_hidden_calls) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
