/* Reads a BPF ring in bounded turns. */
#include "user/capture/bpf/ring_reader.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "user/base/memory.h"

#define LARGEST_RING_BYTES ((size_t)1 << 30)
#define FILL_MARK_SHARE 16

struct ring_reader {
	struct ring_buffer *buffer;
	ring_handler *handler;
	void *context;
	size_t capacity;
	size_t taken_bytes; /* in this turn */
};

void ring_set_size(struct bpf_map *ring, size_t bytes)
{
	size_t size = (size_t)getpagesize();

	while (size < bytes && size < LARGEST_RING_BYTES)
		size *= 2;
	bpf_map__set_max_entries(ring, (uint32_t)size);
}

static int take(void *context, void *record, size_t size)
{
	struct ring_reader *reader = context;

	reader->handler(reader->context, record, size);
	reader->taken_bytes += BPF_RINGBUF_HDR_SZ + size;
	return reader->taken_bytes < reader->capacity ? 0 : -EAGAIN;
}

struct ring_reader *ring_reader_create(struct bpf_map *ring, ring_handler *handler, void *context)
{
	struct ring_reader *reader = must_calloc(1, sizeof(*reader));

	reader->handler = handler;
	reader->context = context;
	reader->capacity = bpf_map__max_entries(ring);
	reader->buffer = ring_buffer__new(bpf_map__fd(ring), take, reader, NULL);
	if (reader->buffer)
		return reader;
	free(reader);
	return NULL;
}

void ring_reader_destroy(struct ring_reader *reader)
{
	if (reader)
		ring_buffer__free(reader->buffer);
	free(reader);
}

bool ring_reader_poll(struct ring_reader *reader)
{
	reader->taken_bytes = 0;
	ring_buffer__consume(reader->buffer);
	return reader->taken_bytes > reader->capacity / FILL_MARK_SHARE;
}
