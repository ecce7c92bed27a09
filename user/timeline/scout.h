/* Reads a timeline on a thread of its own, a little ahead of the one that shows it. */
#pragma once

#include "user/timeline/timeline.h"

struct scout;

/*
 * These stand in for the timeline's. Ticks come on the caller's thread, in their place among the
 * runs. Returns NULL where a thread would not help, and for a trace that grows.
 */
struct scout *scout_open(struct session *session, const struct timeline_options *options);
bool scout_next(struct scout *scout, struct timeline_run *run);
void scout_close(struct scout *scout);
