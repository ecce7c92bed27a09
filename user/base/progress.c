/* Draws the progress line, once work has gone on long enough to need one. */
#include "user/base/progress.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"

#define DELAY_NS (500 * NS_PER_MS)
#define INTERVAL_NS (100 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

void progress_update(struct progress *progress, double fraction_done)
{
	uint64_t now_ns = monotonic_ns();

	if (!progress->due_ns)
		progress->due_ns = now_ns + DELAY_NS;
	if (now_ns < progress->due_ns)
		return;
	progress->due_ns = now_ns + INTERVAL_NS;
	/* This also fails for what is no terminal. */
	if (tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	fprintf(stderr, ERASE_LINE "weft: reading the trace, %.0f%%", MIN(fraction_done, 1) * 100);
	progress->visible = true;
}

void progress_clear(struct progress *progress)
{
	if (progress->visible)
		fputs(ERASE_LINE, stderr);
	progress->visible = false;
}
