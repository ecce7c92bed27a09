/* Words the counts of samples, and sets them against the CPU time that the kernel counted. */
#include "user/capture/sampling/tally.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/base/clock.h"

/* Each thread leaves a part of a period over on each CPU, which is not worth a word. */
#define USUAL_LEFTOVER_PERIODS 10
#define USUAL_LEFTOVER_PERCENT 10
#define USUAL_CUT_PERCENT 1

void tally_write(const struct sample_tally *tally, struct feed *feed, struct trace_writer *writer)
{
	struct feed_state state = feed_state(feed);
	char text[128];

	snprintf(text, sizeof(text), "%u Hz of CPU time, by perf events %s", tally->rate_hz,
		 state.without_bpf ? "alone" : "and BPF");
	trace_writer_set_info(writer, "sampling", text);
	snprintf(text, sizeof(text), "%" PRIu64 " / %" PRIu64 " / %" PRIu64 " (taken / cut / lost)",
		 tally->taken, tally->cut, state.lost_records);
	trace_writer_set_info(writer, "samples", text);
}

static void tell_unsampled_time(const struct sample_tally *tally, const struct feed_state *state,
				uint64_t cpu_ns, sentence_list *gaps)
{
	uint64_t due = cpu_ns / tally->period_ns, seen = tally->taken + state->lost_records;
	uint64_t missing = due > seen ? due - seen : 0;
	char *what = tally->taken ? must_format("%" PRIu64 "%% of the CPU time has",
						due ? 100 * missing / due : 0) :
				    must_strdup("there are");

	if (!tally->taken ||
	    (missing > USUAL_LEFTOVER_PERIODS && 100 * missing > USUAL_LEFTOVER_PERCENT * due))
		add_sentence(gaps,
			     "%s no samples: %sa thread gives one only after %.3g ms on a CPU, "
			     "so short lives need a higher --sample=HZ",
			     what, state->without_kernel ? "the kernel gives none, and " : "",
			     (double)tally->period_ns / NS_PER_MS);
	free(what);
}

static void tell_cuts(const struct sample_tally *tally, const struct feed_state *state,
		      sentence_list *gaps)
{
	char *limit = state->without_bpf ?
			      must_format("64 KiB; more takes BPF, but %s", state->without_bpf) :
			      must_format("%" PRIu64 " KiB, the limit at this rate",
					  state->stack_limit_bytes >> 10);

	add_sentence(gaps,
		     "%" PRIu64 " of %" PRIu64 " stacks are under [cut]: their code has neither "
		     "unwind tables nor frame pointers, or they are deeper than %s",
		     tally->cut, tally->taken, limit);
	if (state->crowded_out)
		add_sentence(gaps,
			     "%" PRIu64
			     " stacks came too fast to be copied beyond 64 KiB; lower the rate",
			     state->crowded_out);
	free(limit);
}

sentence_list tally_gaps(const struct sample_tally *tally, struct feed *feed)
{
	struct feed_state state = feed_state(feed);
	sentence_list gaps = { 0 };

	if (state.was_throttled)
		add_sentence(&gaps, "the kernel held samples back; lower the rate, or raise "
				    "kernel.perf_event_max_sample_rate");
	else
		tell_unsampled_time(tally, &state, feed_cpu_ns(feed), &gaps);
	if (100 * tally->cut > USUAL_CUT_PERCENT * tally->taken)
		tell_cuts(tally, &state, &gaps);
	return gaps;
}
