/* Changes the filter of a recording that is under way. */
#pragma once

#include "user/capture/control/protocol.h"
#include "user/capture/drain.h"

/* A recording's filter options, with the changes so far. */
struct live_filter {
	const struct filter_options *options;
	struct filter_options *changed; /* the same, once they are no longer the command line's */
	ARRAY(struct pattern *) patterns; /* those of its rules that came with changes */
};

/*
 * Call before a round's lanes are read; a NUL follows the @size bytes of @request. It says what it
 * has done, or why it has done nothing. Returns which.
 */
bool refilter(struct drain *drain, struct live_filter *live, const struct control_request *request,
	      size_t size);
