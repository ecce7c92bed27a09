/* The call tree with a weight on each path: what folded stacks, svg and pprof are made from. */
#pragma once

#include "user/analysis/overlay.h"
#include "user/output/dump/dump.h"
#include "user/output/other_trace.h"

/* Stacks are written whole, so without a limit a deep recursion would take terabytes. */
#define FLAME_DEPTH_LIMIT 1024

/* Something that paths are weighed by. */
struct measure {
	const char *name; /* these two are as pprof's users know them */
	const char *unit;
	uint64_t (*self)(const struct layer *layer, uint32_t node); /* without its callees' */
	/* Words an amount, in at most PUT_BYTES_LIMIT bytes. */
	char *(*put)(char *at, uint64_t amount);
	bool is_time;
};

/* What suits a trace. */
struct measures {
	const struct measure *count; /* of calls or samples */
	const struct measure *width; /* of a frame */
};

struct flame {
	struct dump *dump;
	struct overlay overlay; /* its second layer is that of --diff */
	struct tree trees[OVERLAY_LAYERS];
	struct other_trace other;
	struct measures measures;
};

/* Reads the trace, or both. Says what is wrong and returns false on failure. */
bool flame_open(struct flame *flame, struct dump *dump, uint32_t depth_limit);
void flame_close(struct flame *flame);

/* Returns the weight of each of the overlay's nodes in a layer. The caller frees it. */
uint64_t *flame_self(const struct flame *flame, size_t layer, const struct measure *measure);

/* The same, with the weights of all that a node calls. */
uint64_t *flame_totals(const struct flame *flame, size_t layer, const struct measure *measure);

/* The calls of each node, or the samples that have it on their stacks. */
uint64_t *flame_counts(const struct flame *flame, size_t layer);

/* The time from the first to the last event that may have been read. */
uint64_t flame_elapsed_ns(const struct flame *flame);
