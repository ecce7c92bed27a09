/* The events that -E names: the kernel's tracepoints, and SDT probes. */
#pragma once

#include "user/capture/drain.h"
#include "user/capture/kernel/happenings.h"

struct event_source;

/* Both say what is wrong on failure, and then leave nothing behind. */
struct event_source *event_source_create(struct happenings *happenings,
					 const struct record_options *options);
bool event_source_follow(struct event_source *source, struct drain *drain, pid_t pid);

/* Prints what -E could name. */
void event_source_list(const struct record_options *options);
