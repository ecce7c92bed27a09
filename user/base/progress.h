/* A line on standard error that tells how far long work has come. Only a terminal gets it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeroes is one that has not started. */
struct progress {
	uint64_t due_ns;
	bool visible;
};

void progress_update(struct progress *progress, double fraction_done);
void progress_clear(struct progress *progress);
