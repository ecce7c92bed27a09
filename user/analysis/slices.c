/* Runs an analysis on several stretches of time at once, and adds up the parts. */
#include "user/analysis/slices.h"

#include <sys/param.h>

#include "user/base/message.h"
#include "user/base/parallel.h"

struct slice {
	const struct slicing *slicing;
	const struct analysis_options *options;
	struct session session;
	size_t count; /* of all slices */
	bool *abandoned; /* by any of them */
	void *part;
};

static bool tick(void *context, double fraction_done)
{
	const struct slice *slice = context;
	const struct analysis_options *options = slice->options;
	bool is_first = !slice->session.continues;

	if ((slice->slicing->is_too_large &&
	     slice->slicing->is_too_large(slice->part, slice->count)) ||
	    (is_first && options->tick && !options->tick(options->context, fraction_done)))
		__atomic_store_n(slice->abandoned, true, __ATOMIC_RELAXED);
	return !__atomic_load_n(slice->abandoned, __ATOMIC_RELAXED);
}

static void sum_slice(void *slices, size_t at)
{
	struct slice *slice = (struct slice *)slices + at;
	struct analysis_options options = *slice->options;

	options.tick = tick;
	options.context = slice;
	slice->slicing->sum(slice->part, &slice->session, &options);
	/* Damage at a boundary would be counted on both sides. */
	if (trace_reader_unshare(slice->session.reader))
		__atomic_store_n(slice->abandoned, true, __ATOMIC_RELAXED);
}

bool session_can_be_shared(const struct session *session)
{
	return !filter_needs_history(session->filter) &&
	       !(session->filter && session->catalog->switches_stacks);
}

static size_t wanted_slices(const struct session *session, const struct analysis_options *options)
{
	/* The least and greatest times are those of whole calls. */
	if (options->spreads || !session_can_be_shared(session))
		return 1;
	return MIN(usable_cpus(), PARALLEL_LIMIT);
}

/* Returns false, with nothing in the slices' parts, if the work must be done in one piece. */
static bool sum_all(struct slice *slices, size_t count)
{
	run_in_parallel(count, sum_slice, slices);
	for (size_t at = 0; *slices->abandoned && at < count; at++)
		slices->slicing->destroy(slices[at].part);
	return !*slices->abandoned;
}

static bool try_slices(void *whole, struct session *session, const struct analysis_options *options,
		       const struct slicing *slicing)
{
	struct slice slices[PARALLEL_LIMIT];
	uint64_t ends_ns[PARALLEL_LIMIT];
	size_t count = trace_reader_divide(session->reader, session->start_ns, session->end_ns,
					   wanted_slices(session, options), ends_ns);
	bool abandoned = false, summed;

	if (count < 2)
		return false;
	for (size_t at = 0; at < count; at++) {
		struct session *own = &slices[at].session;

		slices[at] = (struct slice){
			slicing, options,    *session,
			count,	 &abandoned, at ? must_calloc(1, slicing->part_size) : whole
		};
		own->reader = trace_reader_share(session->reader);
		if (!own->reader)
			die_of_no_memory();
		own->is_slice = true;
		own->continues = at > 0;
		own->start_ns = at ? ends_ns[at - 1] + 1 : session->start_ns;
		own->end_ns = ends_ns[at];
		own->lost_events = own->unseen_returns = 0;
	}
	summed = sum_all(slices, count);
	for (size_t at = 0; at < count; at++) {
		if (summed) {
			session->lost_events += slices[at].session.lost_events;
			session->unseen_returns += slices[at].session.unseen_returns;
		}
		if (summed && at > 0) {
			slicing->add(whole, slices[at].part, session);
			slicing->destroy(slices[at].part);
		}
		if (at > 0)
			free(slices[at].part);
	}
	return summed;
}

void sum_in_slices(void *whole, struct session *session, const struct analysis_options *options,
		   const struct slicing *slicing)
{
	if (!try_slices(whole, session, options, slicing))
		slicing->sum(whole, session, options);
}
