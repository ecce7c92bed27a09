/* Reads a perf event's ring. */
#include "user/capture/kernel/perf_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

int perf_ring_map(struct perf_ring *ring, int fd, size_t bytes)
{
	for (size_t page = (size_t)getpagesize(); bytes >= page; bytes /= 2) {
		void *memory = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (memory != MAP_FAILED) {
			*ring = (struct perf_ring){ memory, bytes, fd };
			return 0;
		}
	}
	return -ENOMEM;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->control->data_offset + ring->bytes);
	ring->control = NULL;
}

size_t perf_ring_used(const struct perf_ring *ring)
{
	if (!ring->control)
		return 0;
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) -
	       ring->control->data_tail;
}

static void copy_out(const struct perf_ring *ring, void *to, size_t size)
{
	const char *data = (const char *)ring->control + ring->control->data_offset;
	size_t start = ring->control->data_tail & (ring->bytes - 1);
	size_t before_wrap = MIN(size, ring->bytes - start);

	memcpy(to, data + start, before_wrap);
	memcpy((char *)to + before_wrap, data, size - before_wrap);
}

bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *record, size_t size)
{
	if (!perf_ring_used(ring))
		return false;
	copy_out(ring, record, sizeof(*record));
	copy_out(ring, record, MIN(size, record->size));
	return true;
}

void perf_ring_drop(struct perf_ring *ring, const struct perf_event_header *record)
{
	__atomic_store_n(&ring->control->data_tail, ring->control->data_tail + record->size,
			 __ATOMIC_RELEASE);
}
