/* The recorder's side of the pool of blocks that format/ring.h lays out. */
#pragma once

#include <stddef.h>

#include "format/ring.h"

struct pool {
	struct pool_header *header;
	size_t bytes;
	uint32_t capacity; /* in blocks */
	uint32_t limit; /* our own copy of the header's */
	uint32_t spare; /* added for blocks that killed threads took with them */
	uint32_t given_back; /* since waiting threads were last woken */
	int fd;
};

/* The calling thread is the recorder until it dies or calls pool_release(). */
int pool_create(struct pool *pool, uint64_t vdso_clock);

/* Targets run on untraced. The pool can still be read. */
void pool_release(struct pool *pool);

/* Returns NULL unless @index, which a target wrote, names a block. */
static inline struct block *pool_block(const struct pool *pool, uint32_t index)
{
	return index && index < pool->limit ? (void *)((char *)pool->header + block_offset(index)) :
					      NULL;
}

/* Unlike the block's own, no target can change it. */
static inline uint32_t pool_index_of(const struct pool *pool, const struct block *block)
{
	return block_index_at((const char *)block - (const char *)pool->header);
}

/* Any thread may. */
void pool_give_back(struct pool *pool, struct block *block);

/* Gives back a lane's last block, and its room. */
void pool_end_lane(struct pool *pool, struct block *last);

/* Has new threads refused from now on, or no longer. */
void pool_set_full(struct pool *pool, bool is_full);

/* After a round: lets the pool grow with the number of lanes, and wakes threads that wait. */
void pool_settle(struct pool *pool, size_t lanes, bool drained_any);
