/* Ranks the outermost calls. Each stretch of time takes those that end in it. */
#include "user/analysis/slowest.h"

#include <sys/param.h>

#include "user/analysis/slices.h"
#include "user/base/sorted.h"

#define SPARE_CALLS 64

struct search {
	size_t wanted;
	uint64_t end_ns; /* of the whole range */
	bool *selected; /* for each function, where that takes the filter's place; or NULL */
};

struct ranking {
	struct slowest *slowest;
	size_t wanted;
	uint64_t least_ns; /* that can still be among those */
	const struct call_run *run;
	const bool *selected;
	bool takes_cut_calls;
};

static uint64_t length_ns(const struct outer_call *call)
{
	return call->end_ns - call->start_ns;
}

static int longest_first(const void *left, const void *right)
{
	const struct outer_call *a = left, *b = right;

	if (length_ns(a) != length_ns(b))
		return length_ns(a) > length_ns(b) ? -1 : 1;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return ORDER(a->task, b->task);
}

static void keep_longest(struct slowest *slowest, size_t wanted)
{
	if (slowest->calls.count)
		qsort(slowest->calls.items, slowest->calls.count, sizeof(struct outer_call),
		      longest_first);
	slowest->calls.count = MIN(slowest->calls.count, wanted);
}

static void rank(struct ranking *ranking, const struct frame *frame, const struct event *pop,
		 const struct call *call)
{
	struct slowest *slowest = ranking->slowest;
	const struct call_run *run = ranking->run;

	if (pop->kind == EVENT_SUSPEND || (run->cut && !ranking->takes_cut_calls))
		return;
	slowest->call_count++;
	if (pop->time_ns - call->start_ns < ranking->least_ns)
		return;
	array_push(&slowest->calls,
		   (struct outer_call){ call->start_ns, pop->time_ns, call->function,
					run->stack->task, run->stack->stack_id, !run->closing,
					frame->kind == EVENT_RESUME });
	if (slowest->calls.count < 2 * ranking->wanted + SPARE_CALLS)
		return;
	keep_longest(slowest, ranking->wanted);
	ranking->least_ns = length_ns(&slowest->calls.items[ranking->wanted - 1]);
}

static inline void on_push(void *context, struct frame *frame)
{
	const bool *selected = ((const struct ranking *)context)->selected;

	frame->note = frame[-1].note + (frame[-1].note || !selected || selected[frame->function]);
}

static inline void on_pop(void *context, const struct frame *frame, const struct event *event,
			  const struct call *stretch, const struct call *call)
{
	(void)stretch;
	if (frame->note == 1)
		rank(context, frame, event, call);
}

static void search_stretch(void *part, struct session *session,
			   const struct analysis_options *options)
{
	const struct search *search = options->subject;
	const struct timeline_options order = { .merged = session->catalog->switches_stacks,
						.without_values = true,
						.tick = options->tick,
						.context = options->context };
	struct call_run run;
	struct ranking ranking = { part, search->wanted, .run = &run, .selected = search->selected,
				   .takes_cut_calls = !session->is_slice ||
						      session->end_ns == search->end_ns };
	struct call_walk walk;

	*ranking.slowest = (struct slowest){ 0 };
	call_walk_open(&walk, session, &order);
	while (call_walk_next(&walk, &run))
		call_walk_visit(&walk, &run, (struct call_visitor){ on_push, on_pop, NULL },
				&ranking);
	analysis_end(&walk, NULL, NULL);
}

static void add(void *whole, const void *part, const struct session *session)
{
	struct slowest *into = whole;
	const struct slowest *from = part;

	(void)session;
	into->call_count += from->call_count;
	array_for_each(call, &from->calls)
		array_push(&into->calls, *call);
}

static void destroy(void *part)
{
	array_free(&((struct slowest *)part)->calls);
}

void slowest_find(struct slowest *slowest, struct session *session,
		  const struct analysis_options *options, size_t wanted)
{
	static const struct slicing slicing = { sizeof(*slowest), search_stretch, NULL, add,
						destroy };
	const struct search search = { wanted, session->end_ns,
				       filter_plain_selection(session->filter) };
	struct filter *filter = session->filter;
	struct analysis_options own = *options;

	own.subject = &search;
	if (search.selected)
		session->filter = NULL;
	if (session->catalog->switches_stacks)
		search_stretch(slowest, session, &own);
	else
		sum_in_slices(slowest, session, &own, &slicing);
	session->filter = filter;
	free(search.selected);
	keep_longest(slowest, wanted);
}
