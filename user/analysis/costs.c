/* Sums scheduling frames and diff: marks by function and by task. */
#include "user/analysis/costs.h"

#include <string.h>

#include "user/analysis/slices.h"
#include "user/base/message.h"

#define NO_READ TRIGGER_READS

struct summing {
	const struct session *session;
	struct cost_profile *profile;
	const struct call_run *run;
	uint8_t *reads; /* for each function, whose difference it is; or NO_READ */
	uint64_t *charged; /* for each name, the last of the pauses that it was charged with */
	uint64_t pauses;
};

static void on_push(void *context, struct frame *frame)
{
	frame->note = ((const struct summing *)context)->session->names[frame->function].first;
}

static void on_pop(void *context, const struct frame *frame, const struct event *event,
		   const struct call *stretch, const struct call *call)
{
	struct summing *summing = context;
	const struct call_stack *stack = summing->run->stack;

	(void)event, (void)call;
	if (!summing->session->names[frame->function].is_off_cpu)
		return;
	summing->pauses++;
	summing->profile->tasks[stack->task].sums[COST_OFF_CPU] += stretch->total_ns;
	for (; frame > stack->frames; frame--) {
		if (summing->charged[frame->note] != summing->pauses)
			summing->profile->functions[frame->note].sums[COST_OFF_CPU] +=
				stretch->total_ns;
		summing->charged[frame->note] = summing->pauses;
	}
}

/* @mark is followed by its shape, and then by two words for each value that is known. */
static bool read_differences(const struct event *mark, const struct event *end, uint32_t count,
			     int64_t *differences)
{
	const struct event *words = mark + 2;

	if (end - mark < 2 + 2 * (ptrdiff_t)count || mark[1].kind != EVENT_VALUES)
		return false;
	for (uint32_t at = 0; at < count; at++, words += 2) {
		if (words[0].kind != EVENT_WORD || words[1].kind != EVENT_WORD)
			return false;
		differences[at] = (int64_t)((uint64_t)words[1].value << 32 | words[0].value);
	}
	return true;
}

static void on_other(void *context, const struct frame *top, const struct event *event)
{
	const struct summing *summing = context;
	const struct call_run *run = summing->run;
	const struct frame *outermost = run->stack->frames + 1;
	uint32_t read = event->kind == EVENT_MARK ? summing->reads[event->value] : NO_READ;
	struct costs *costs = &summing->profile->functions[top->note];
	int64_t differences[COUNTER_VALUE_LIMIT] = { 0 };

	if (read == NO_READ || top < outermost ||
	    !read_differences(event, run->events + run->count, reading_kinds[read].value_count,
			      differences))
		return;
	while (outermost->note != top->note)
		outermost++;
	/* What is shared has the pool of events in it. */
	if (read == READ_STATM)
		differences[STATM_RESIDENT] = (int64_t)((uint64_t)differences[STATM_RESIDENT] -
							(uint64_t)differences[STATM_SHARED]);
	for (uint32_t at = 0; outermost == top && at < reading_kinds[read].value_count; at++) {
		costs->sums[COST_OF(read, at)] +=
			differences[at] > 0 ? (uint64_t)differences[at] : 0;
		costs->known |= 1u << COST_OF(read, at);
	}
}

static uint8_t read_of(const struct trace_function *function)
{
	uint8_t read = 0;

	while (read < NO_READ && !(function->flags & FUNCTION_READING &&
				   !strcmp(function->name, reading_kinds[read].marks[true])))
		read++;
	return read;
}

static void sum(void *part, struct session *session, const struct analysis_options *options)
{
	const struct trace_catalog *catalog = session->catalog;
	struct call_run run;
	struct summing summing = { session,
				   part,
				   &run,
				   must_calloc(catalog->function_count, 1),
				   must_calloc(catalog->function_count, sizeof(uint64_t)),
				   0 };
	struct call_walk walk;

	summing.profile->functions = must_calloc(catalog->function_count, sizeof(struct costs));
	summing.profile->tasks = must_calloc(catalog->task_count, sizeof(struct costs));
	for (uint32_t i = 0; i < catalog->function_count; i++)
		summing.reads[i] = read_of(&catalog->functions[i]);
	analysis_begin(&walk, session, options, true);
	while (call_walk_next(&walk, &run))
		call_walk_visit(&walk, &run, (struct call_visitor){ on_push, on_pop, on_other },
				&summing);
	call_walk_close(&walk, NULL, NULL);
	free(summing.reads);
	free(summing.charged);
}

static void add_costs(struct costs *whole, const struct costs *part, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t kind = 0; kind < COST_KINDS; kind++)
			whole[i].sums[kind] += part[i].sums[kind];
		whole[i].known |= part[i].known;
	}
}

static void add_profile(void *whole, const void *part, const struct session *session)
{
	const struct cost_profile *into = whole, *from = part;

	add_costs(into->functions, from->functions, session->catalog->function_count);
	add_costs(into->tasks, from->tasks, session->catalog->task_count);
}

static void destroy(void *part)
{
	costs_free(part);
}

/* A function that never left the CPU has a 0, if the trace would have told. */
static void settle_off_cpu(struct cost_profile *profile, const struct session *session)
{
	const struct filter_options *filter = &session->filter_options;
	bool recorded = session_info(session, INFO_SCHEDULING);

	for (uint32_t i = 0; i < session->catalog->function_count; i++)
		recorded |= session->names[i].is_off_cpu;
	if (!recorded)
		say("%s has no scheduling events, so the time off the CPU is unknown",
		    session->path);
	else if (filter->max_depth || filter->min_duration_ns || filter->kernel.no_event ||
		 filter->kernel.no_sched || filter->kernel.no_sched_preempt ||
		 filter_flags(filter) &
			 (TRIGGER_EXCLUDE | TRIGGER_DEPTH | TRIGGER_TIME | TRIGGER_CALLER))
		say("the time off the CPU is only that of the scheduling events that pass the "
		    "filters");
	for (uint32_t i = 0; i < session->catalog->function_count; i++)
		profile->functions[i].known |= (uint32_t)recorded << COST_OFF_CPU;
	for (uint32_t i = 0; i < session->catalog->task_count; i++)
		profile->tasks[i].known |= (uint32_t)recorded << COST_OFF_CPU;
}

void costs_build(struct cost_profile *profile, struct session *session,
		 const struct analysis_options *options, uint32_t wanted)
{
	static const struct slicing slicing = { sizeof(*profile), sum, NULL, add_profile, destroy };
	uint32_t known = 0;

	sum_in_slices(profile, session, options, &slicing);
	if (wanted & 1u << COST_OFF_CPU)
		settle_off_cpu(profile, session);
	for (uint32_t i = 0; i < session->catalog->function_count; i++)
		known |= profile->functions[i].known;
	for (enum trigger_read read = 0; read < TRIGGER_READS; read++)
		if ((wanted & ~known) >> COST_OF(read, 0) & ((1u << COUNTER_VALUE_LIMIT) - 1))
			say("no call that is shown has that counter; record with -T FUNC@read=%s",
			    reading_kinds[read].name);
}

void costs_free(struct cost_profile *profile)
{
	free(profile->functions);
	free(profile->tasks);
}
