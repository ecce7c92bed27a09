/* What a sampled trace says of itself: how many samples it has, and what they leave out. */
#pragma once

#include "user/capture/sampling/feed.h"
#include "user/timeline/session.h"

struct sample_tally {
	uint32_t rate_hz;
	uint64_t period_ns;
	uint64_t taken, cut;
};

/* Sets the lines of `weft info`. */
void tally_write(const struct sample_tally *tally, struct feed *feed, struct trace_writer *writer);

/* What the samples so far leave out. */
sentence_list tally_gaps(const struct sample_tally *tally, struct feed *feed);
