/* Reads a BPF ring whose writers never wake anybody: see ring_submit in bpf/common.bpf.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct bpf_map;
struct ring_reader;

typedef void ring_handler(void *context, const void *record, size_t size);

/* Before loading: gives @ring at least @bytes. */
void ring_set_size(struct bpf_map *ring, size_t bytes);

/* After loading. Returns NULL with errno set. */
struct ring_reader *ring_reader_create(struct bpf_map *ring, ring_handler *handler, void *context);
void ring_reader_destroy(struct ring_reader *reader);

/*
 * Hands over all that is there, but ends even if writers outrun it. Returns whether the ring was
 * past its fill mark, so that the next look should come soon.
 */
bool ring_reader_poll(struct ring_reader *reader);
