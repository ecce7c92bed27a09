/* Inside the sweep: what is found in a stretch of parts. Several are swept at once. */
#pragma once

#include "user/plan/sweep.h"

/* An instruction may read this much at the address that it names. */
#define DATA_BYTES 8

struct padding {
	uint32_t start, end;
};

struct sweep {
	struct code *code;
	struct part *first, *end;
	struct body body;
	edge_list edges;
	ARRAY(struct padding) paddings;
	address_list landing_pads;
	address_list call_targets; /* pinned last, so that a taken address can be told from them */
	struct edge fall; /* out of the last part; its source is NULL if control stops there */
	uint64_t swept_to;
	bool calls_without_plt;
	bool has_retpolines;
};

/* Whether a stretch may begin here: what is found from @part on then depends on nothing before. */
static inline bool sweep_may_begin(const struct part *part)
{
	return part->kind != PART_GAP && part->kind != PART_DATA;
}

/* It adds marks anywhere, but changes no part but its own. */
void sweep_stretch(struct sweep *sweep);

/* Notes it if control goes on from what has been swept into @part, which comes next. */
void sweep_fall_into(struct sweep *sweep, const struct part *part);

static inline void take_bytes(struct marks *marks, uint64_t address)
{
	for (int i = 0; i < DATA_BYTES; i++)
		marks_add_shared(marks, address + i, MARK_TAKEN);
}
