/* Counts and times one thread's calls, ahead of the filter. */
#pragma once

#include <stdbool.h>

#include "format/event.h"
#include "format/ring.h"
#include "user/base/memory.h"
#include "user/capture/budget/tally.h"

struct meter {
	uint32_t pid;
	uint32_t forked_from; /* the parent, if its task began by a fork and has made no exec; else
				 0 */
	uint64_t first_ns, last_ns; /* of its events since the budget last looked; or 0 */
	struct tally tally; /* the budget empties it */
	ARRAY(struct metered_frame {
		uint64_t start_ns;
		uint64_t longest_callee_ns;
		uint32_t function;
	})
	open;
	bool is_first; /* of its process's threads */
	bool is_closed; /* its task has ended */
};

typedef ARRAY(struct meter *) meter_list;

/* @list owns it. */
struct meter *meter_open(meter_list *list, uint32_t pid);

/* Its task goes on in this lane. */
void meter_follow(struct meter *meter, const struct lane_start *start);

void meter_destroy(struct meter *meter);

void meter_take(struct meter *meter, const struct event *events, size_t count);
