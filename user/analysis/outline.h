/* A timeline of bounded size: as it fills, ever longer calls are merged with their neighbours. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "format/likely.h"
#include "user/base/memory.h"

/* One call, or if it is merged, neighbours at one depth with all that they call. */
struct span {
	uint64_t end_ns;
	uint64_t duration_ns;
	uint64_t count; /* of the calls that began in it */
	uint64_t longest_ns; /* of those at its own depth */
	uint64_t off_cpu_ns;
	char *text; /* its own, or NULL; a merged span has none */
	uint32_t function; /* that of the longest */
	uint32_t height; /* how many levels it hides */
	uint16_t depth;
	uint8_t began, ended; /* the user's own */
	bool merged;
};

/* The spans of a thread in the order in which they ended, so each comes after its callees. */
typedef ARRAY(struct span) span_lane;

struct outline {
	span_lane *lanes;
	size_t lane_count;
	size_t count; /* of all spans */
	size_t limit; /* on that */
	uint64_t grain_ns; /* no call this long has been merged */
};

void outline_open(struct outline *outline, size_t lane_count, size_t limit);
void outline_close(struct outline *outline);

/* Merges until at most @wanted spans are left, or one for each lane. */
void outline_shrink(struct outline *outline, size_t wanted);

static inline void span_absorb(struct span *span, struct span *other)
{
	span->count += other->count;
	span->off_cpu_ns += other->off_cpu_ns;
	span->height = MAX(span->height, other->depth + other->height - span->depth);
	span->merged = true;
	if (unlikely(span->text || other->text)) {
		free(span->text);
		free(other->text);
		span->text = NULL;
	}
}

/* @lane has room for one more. */
static inline __attribute__((always_inline)) void lane_add(span_lane *lane, struct span span,
							   uint64_t grain_ns)
{
	struct span *last;

	if (span.duration_ns >= grain_ns && !span.merged) {
		lane->items[lane->count++] = span;
		return;
	}
	while (lane->count && lane->items[lane->count - 1].depth > span.depth)
		span_absorb(&span, &lane->items[--lane->count]);
	last = lane->count ? &lane->items[lane->count - 1] : NULL;
	if (!last || last->depth != span.depth || last->longest_ns >= grain_ns ||
	    (span.end_ns - last->end_ns + last->duration_ns) / 2 >= grain_ns) {
		lane->items[lane->count++] = span;
		return;
	}
	span_absorb(last, &span);
	last->duration_ns += span.end_ns - last->end_ns;
	last->end_ns = span.end_ns;
	if (span.longest_ns > last->longest_ns) {
		last->longest_ns = span.longest_ns;
		last->function = span.function;
	}
}

/* Takes over the text of @span. */
static inline __attribute__((always_inline)) void outline_add(struct outline *outline,
							      span_lane *lane, struct span span)
{
	const size_t before = lane->count;

	array_reserve(lane, before + 1);
	lane_add(lane, span, outline->grain_ns);
	outline->count += lane->count - before;
	if (unlikely(outline->count > outline->limit))
		outline_shrink(outline, outline->limit / 4 * 3);
}
