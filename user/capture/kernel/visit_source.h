/* System calls, page faults, kernel functions, and sleeps with their causes, from BPF programs. */
#pragma once

#include "user/capture/drain.h"
#include "user/capture/kernel/happenings.h"

struct visit_source;

/* Both say what is wrong on failure, after which the recorder is to end. */
struct visit_source *visit_source_create(struct happenings *happenings,
					 const struct record_options *options);
bool visit_source_follow(struct visit_source *source, struct drain *drain, pid_t pid,
			 bool preloaded);
