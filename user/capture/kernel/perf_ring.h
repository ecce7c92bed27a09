/* Reads the records that the kernel writes for a perf event. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

/* All zeroes is one that is not mapped. */
struct perf_ring {
	struct perf_event_mmap_page *control;
	size_t bytes;
	int fd;
};

/* @bytes is a power of 2; it takes less if locked memory is short. Returns 0 or a negative errno.
 */
int perf_ring_map(struct perf_ring *ring, int fd, size_t bytes);
void perf_ring_unmap(struct perf_ring *ring);

size_t perf_ring_used(const struct perf_ring *ring);

/* Copies up to @size bytes of the oldest record, which stays. Returns false if there is none. */
bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *record, size_t size);
void perf_ring_drop(struct perf_ring *ring, const struct perf_event_header *record);
