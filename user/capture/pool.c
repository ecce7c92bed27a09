/* Makes the pool, takes blocks back and wakes the threads that wait for them. */
#include "user/capture/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Every lane keeps one block; at least this many more are there to be filled. */
#define BLOCKS_IN_FLIGHT 1024
#define SPARE_STEP 16
#define WAKE_BATCH 256
#define FEWEST_BLOCKS 4

/*
 * The file's pages exist only once touched, but its size counts against `ulimit -f` and `ulimit
 * -v`. A smaller pool serves fewer threads.
 */
static size_t largest_bytes(void)
{
	size_t bytes = POOL_SEGMENTS * SEGMENT_BYTES;
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
		bytes = MIN(bytes, limit.rlim_cur);
	if (getrlimit(RLIMIT_AS, &limit) == 0)
		bytes = MIN(bytes, limit.rlim_cur / 8);
	return bytes / BLOCK_BYTES * BLOCK_BYTES;
}

static int map_blocks(struct pool *pool)
{
	if (pool->bytes / BLOCK_BYTES < FEWEST_BLOCKS)
		return -EFBIG;
	pool->capacity = block_index_at(pool->bytes - BLOCK_BYTES) + 1;
	/* Sealed, or a target could shrink it under the recorder. */
	if (ftruncate(pool->fd, (off_t)pool->bytes) ||
	    fcntl(pool->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -errno;
	pool->header = mmap(NULL, pool->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, pool->fd, 0);
	if (pool->header == MAP_FAILED)
		return -errno;
	madvise(pool->header, pool->bytes, MADV_DONTDUMP);
	return 0;
}

/*
 * Makes the kernel clear the header's word when this thread dies. The list lies in private memory,
 * unlike a robust mutex's, so that a target cannot point it elsewhere.
 */
static int hold(struct pool *pool)
{
	static struct robust_list_head head;
	static struct robust_list entry;

	head.list.next = &entry;
	entry.next = &head.list;
	head.futex_offset = (char *)&pool->header->recorder - (char *)&entry;
	pool->header->recorder = gettid();
	return syscall(SYS_set_robust_list, &head, sizeof(head)) ? -errno : 0;
}

int pool_create(struct pool *pool, uint64_t vdso_clock)
{
	int error;

	*pool = (struct pool){ .bytes = largest_bytes() };
	pool->fd = memfd_create("weft", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (pool->fd < 0)
		return -errno;
	error = map_blocks(pool);
	if (error)
		return error;
	pool->header->vdso_clock = vdso_clock;
	pool->header->lane_room =
		pool->capacity - 1 - MIN(BLOCKS_IN_FLIGHT, howmany(pool->capacity, 8));
	pool->header->segments[0].touched = 1;
	pool_settle(pool, 0, true);
	return hold(pool);
}

/* As many threads as there are blocks for them, and @more: thousands may wait. */
static void wake(struct pool *pool, uint32_t more)
{
	long count = MIN((long)__atomic_exchange_n(&pool->given_back, 0, __ATOMIC_RELAXED) + more,
			 INT_MAX);

	if (!__atomic_exchange_n(&pool->header->starved, 0, __ATOMIC_SEQ_CST))
		return;
	__atomic_fetch_add(&pool->header->refills, 1, __ATOMIC_SEQ_CST);
	if (syscall(SYS_futex, &pool->header->refills, FUTEX_WAKE, count) >= count)
		__atomic_store_n(&pool->header->starved, 1, __ATOMIC_SEQ_CST);
}

void pool_release(struct pool *pool)
{
	__atomic_store_n(&pool->header->recorder, 0, __ATOMIC_SEQ_CST);
	wake(pool, INT_MAX);
}

void pool_give_back(struct pool *pool, struct block *block)
{
	block->used = 0;
	pool_free_block(pool->header, block, pool_index_of(pool, block));
	if (__atomic_add_fetch(&pool->given_back, 1, __ATOMIC_RELAXED) >= WAKE_BATCH)
		wake(pool, 0);
}

void pool_end_lane(struct pool *pool, struct block *last)
{
	__atomic_fetch_add(&pool->header->lane_room, 1, __ATOMIC_SEQ_CST);
	pool_give_back(pool, last);
}

void pool_set_full(struct pool *pool, bool is_full)
{
	if (__atomic_load_n(&pool->header->is_full, __ATOMIC_RELAXED) == is_full)
		return;
	__atomic_store_n(&pool->header->is_full, is_full, __ATOMIC_SEQ_CST);
	wake(pool, INT_MAX);
}

void pool_settle(struct pool *pool, size_t lanes, bool drained_any)
{
	size_t wanted = lanes + BLOCKS_IN_FLIGHT + pool->spare;
	uint32_t before = pool->limit;

	if (!drained_any && wanted < pool->capacity &&
	    __atomic_load_n(&pool->header->starved, __ATOMIC_RELAXED))
		pool->spare += SPARE_STEP;
	if (wanted < WHOLE_BLOCKS)
		wanted = WHOLE_BLOCKS;
	if (wanted > pool->limit)
		pool->limit = wanted < pool->capacity ? wanted : pool->capacity;
	__atomic_store_n(&pool->header->block_limit, pool->limit, __ATOMIC_SEQ_CST);
	if (pool->given_back || pool->limit > before)
		wake(pool, pool->limit - before);
}
