/* The options that change the conditions of a recording rather than what it holds. */
#pragma once

#include <sys/resource.h>

#include "user/capture/catalog.h"
#include "user/capture/record.h"

/* What the program is to inherit. Says what is wrong and returns false on failure. */
bool tuning_before_launch(const struct record_options *options);

/* What it is not to inherit. */
void tuning_after_launch(const struct record_options *options);

/* How far the chosen clock is ahead of CLOCK_MONOTONIC, which every source of events reads. */
int64_t tuning_clock_offset_ns(const struct record_options *options);

/* Notes it in the trace if that is no longer @offset_ns. */
void tuning_check_clock(const struct record_options *options, int64_t offset_ns,
			struct catalog *catalog);

void tuning_print_times(uint64_t elapsed_ns, const struct rusage *usage);
