/* Makes the pool, takes blocks back and wakes the threads that wait for them. */
#include "user/capture/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Every lane keeps one block; at least this many more are there to be filled. */
#define BLOCKS_IN_FLIGHT 1024
#define SPARE_STEP 16
#define WAKE_BATCH 256
#define FEWEST_BLOCKS 4

/* The file's pages exist only once touched, but its size counts against `ulimit -f`. */
static uint32_t largest_capacity(void)
{
	uint32_t wanted = POOL_SEGMENTS * SEGMENT_BLOCKS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur / BLOCK_BYTES < wanted)
		return limit.rlim_cur / BLOCK_BYTES;
	return wanted;
}

/* Under `ulimit -v`, a smaller pool serves fewer threads. */
static int map_blocks(struct pool *pool)
{
	struct rlimit limit;
	size_t bytes;

	if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / 8 / BLOCK_BYTES < pool->capacity)
		pool->capacity = limit.rlim_cur / 8 / BLOCK_BYTES;
	bytes = (size_t)pool->capacity * BLOCK_BYTES;
	if (pool->capacity < FEWEST_BLOCKS)
		return -EFBIG;
	/* Sealed, or a target could shrink it under the recorder. */
	if (ftruncate(pool->fd, (off_t)bytes) ||
	    fcntl(pool->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -errno;
	pool->blocks = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, pool->fd, 0);
	if (pool->blocks == MAP_FAILED)
		return -errno;
	madvise(pool->blocks, bytes, MADV_DONTDUMP);
	pool->header = (struct pool_header *)pool->blocks;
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

	*pool = (struct pool){ .capacity = largest_capacity() };
	pool->fd = memfd_create("weft", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (pool->fd < 0)
		return -errno;
	error = map_blocks(pool);
	if (error)
		return error;
	pool->header->vdso_clock = vdso_clock;
	pool->header->segments[0].touched = 1;
	pool_settle(pool, 0, true);
	return hold(pool);
}

static void wake(struct pool *pool)
{
	__atomic_store_n(&pool->given_back, 0, __ATOMIC_RELAXED);
	if (!__atomic_exchange_n(&pool->header->starved, 0, __ATOMIC_SEQ_CST))
		return;
	__atomic_fetch_add(&pool->header->refills, 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, &pool->header->refills, FUTEX_WAKE, INT_MAX);
}

void pool_release(struct pool *pool)
{
	__atomic_store_n(&pool->header->recorder, 0, __ATOMIC_SEQ_CST);
	wake(pool);
}

void pool_give_back(struct pool *pool, struct block *block)
{
	block->used = 0;
	pool_free_block(pool->header, block, (uint32_t)(block - pool->blocks));
	if (__atomic_add_fetch(&pool->given_back, 1, __ATOMIC_RELAXED) >= WAKE_BATCH)
		wake(pool);
}

void pool_settle(struct pool *pool, size_t lanes, bool drained_any)
{
	size_t wanted = lanes + BLOCKS_IN_FLIGHT + pool->spare;
	uint32_t before = pool->limit;

	if (!drained_any && wanted < pool->capacity &&
	    __atomic_load_n(&pool->header->starved, __ATOMIC_RELAXED))
		pool->spare += SPARE_STEP;
	if (wanted < SEGMENT_BLOCKS)
		wanted = SEGMENT_BLOCKS;
	if (wanted > pool->limit)
		pool->limit = wanted < pool->capacity ? wanted : pool->capacity;
	__atomic_store_n(&pool->header->block_limit, pool->limit, __ATOMIC_SEQ_CST);
	if (pool->given_back || pool->limit > before)
		wake(pool);
}
