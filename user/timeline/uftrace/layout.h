/* The arguments or the return value that follow a record, and the trace's values for them. */
#pragma once

#include "format/value.h"
#include "user/timeline/uftrace/sessions.h"
#include "user/timeline/uftrace/specs.h"

/* uftrace records no more for one call. */
#define LAYOUT_BYTES_LIMIT 1024

struct layout {
	spec_list specs;
	uint32_t shape;
};

struct layouts {
	struct specs specs;
	struct sessions *sessions; /* a pointer is named by what was mapped there */
	ARRAY(struct layout *) all;
};

/* NULL if it is not known what uftrace recorded. */
const struct layout *layouts_get(struct layouts *layouts, struct code_symbol *symbol,
				 enum side side);
void layouts_free(struct layouts *layouts);

struct payload {
	const uint8_t *data;
	size_t available;
	struct space *space;
	uint64_t time_ns;
};

/* Fills @values. Returns the size of the payload, or -1 if it does not fit what is available. */
ssize_t layout_decode(struct layouts *layouts, const struct layout *layout,
		      const struct payload *payload, struct values *values);
