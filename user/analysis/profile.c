/* Sums up a timeline by function and by task. */
#include "user/analysis/profile.h"

#include "format/likely.h"
#include "user/analysis/slices.h"

struct summing {
	const struct function_name *names;
	struct totals *functions;
	struct spreads *spreads;
	struct histogram *histograms;
	uint64_t calls; /* in this run */
};

static inline void add_whole_call(const struct summing *summing, uint32_t name,
				  const struct call *call)
{
	spreads_add(&summing->spreads[name], call);
	if (summing->histograms && call->entered)
		histogram_add(&summing->histograms[name], call->total_ns);
}

static inline void on_push(void *context, struct frame *frame)
{
	struct summing *summing = context;
	uint32_t name = summing->names[frame->function].first;
	struct totals *totals = &summing->functions[name];

	frame->note = name;
	totals->open++;
	if (frame->kind == EVENT_ENTRY) {
		totals->calls++;
		summing->calls++;
	} else {
		totals->seen = true;
	}
}

static inline void on_pop(void *context, const struct frame *frame, const struct event *event,
			  const struct call *stretch, const struct call *call)
{
	struct summing *summing = context;
	struct totals *totals = &summing->functions[frame->note];
	uint64_t outermost = -(uint64_t)(--totals->open == 0);

	totals->self_ns += stretch->self_ns;
	totals->total_ns += stretch->total_ns & outermost;
	if (unlikely(summing->spreads != NULL) && event->kind != EVENT_SUSPEND)
		add_whole_call(summing, frame->note, call);
}

static void on_abandoned(void *context, const struct call *call)
{
	const struct summing *summing = context;

	if (summing->spreads)
		add_whole_call(summing, summing->names[call->function].first, call);
}

/* Recursion is within one task, so the counts of open frames follow the task that is read. */
static void count_open(struct totals *functions, const struct call_stack *stack, int step)
{
	for (size_t depth = 1; stack && depth <= stack->depth; depth++)
		functions[stack->frames[depth].note].open += (uint32_t)step;
}

typedef ARRAY(const struct totals *) totals_list;

static totals_list list_pauses(const struct profile *profile, const struct session *session)
{
	totals_list pauses = { 0 };

	for (uint32_t i = 0; i < session->catalog->function_count; i++)
		if (session->names[i].is_off_cpu)
			array_push(&pauses, &profile->functions[i]);
	return pauses;
}

static uint64_t paused_ns(const totals_list *pauses)
{
	uint64_t sum_ns = 0;

	array_for_each(pause, pauses)
		sum_ns += (*pause)->self_ns;
	return sum_ns;
}

static void sum(void *part, struct session *session, const struct analysis_options *options)
{
	struct profile *profile = part;
	const struct trace_catalog *catalog = session->catalog;
	const struct call_stack *current = NULL;
	struct summing shared;
	totals_list pauses;
	struct call_walk walk;
	struct call_run run;

	*profile = (struct profile){
		.functions = must_calloc(catalog->function_count, sizeof(struct totals)),
		.function_count = catalog->function_count,
		.tasks = must_calloc(catalog->task_count, sizeof(struct totals)),
	};
	if (options->spreads)
		profile->spreads = must_calloc(catalog->function_count, sizeof(struct spreads));
	if (options->histograms)
		profile->histograms =
			must_calloc(catalog->function_count, sizeof(struct histogram));
	shared = (struct summing){ session->names, profile->functions, profile->spreads,
				   profile->histograms, 0 };
	pauses = list_pauses(profile, session);
	analysis_begin(&walk, session, options, false);
	while (call_walk_next(&walk, &run)) {
		struct totals *task = &profile->tasks[run.stack->task];
		struct summing summing = shared; /* a copy that can stay in registers */
		uint64_t paused_before_ns = paused_ns(&pauses), total_before_ns = task->total_ns;

		if (run.stack != current) {
			count_open(profile->functions, current, -1);
			count_open(profile->functions, run.stack, 1);
			current = run.stack;
		}
		call_walk_visit(&walk, &run, (struct call_visitor){ on_push, on_pop, NULL },
				&summing);
		task->seen = true;
		task->calls += summing.calls;
		task->total_ns = run.stack->frames[0].children_ns;
		/* A task's own time is that on a CPU. It is right once its calls have ended. */
		task->self_ns +=
			task->total_ns - total_before_ns - (paused_ns(&pauses) - paused_before_ns);
	}
	array_free(&pauses);
	analysis_end(&walk, on_abandoned, &shared);
	for (uint32_t i = 0; i < catalog->function_count; i++)
		profile->functions[i].seen |= profile->functions[i].calls != 0;
}

static void add_totals(struct totals *whole, const struct totals *part, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		whole[i].calls += part[i].calls;
		whole[i].total_ns += part[i].total_ns;
		whole[i].self_ns += part[i].self_ns;
		whole[i].seen |= part[i].seen;
	}
}

static void add_profile(void *whole, const void *part, const struct session *session)
{
	const struct profile *into = whole, *from = part;

	add_totals(into->functions, from->functions, session->catalog->function_count);
	add_totals(into->tasks, from->tasks, session->catalog->task_count);
}

static void destroy(void *part)
{
	profile_free(part);
}

void profile_build(struct profile *profile, struct session *session,
		   const struct analysis_options *options)
{
	static const struct slicing slicing = { sizeof(*profile), sum, NULL, add_profile, destroy };

	sum_in_slices(profile, session, options, &slicing);
}

void profile_free(struct profile *profile)
{
	for (uint32_t i = 0; profile->histograms && i < profile->function_count; i++)
		histogram_free(&profile->histograms[i]);
	free(profile->histograms);
	free(profile->functions);
	free(profile->spreads);
	free(profile->tasks);
}
