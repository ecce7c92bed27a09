/* Takes blocks from the pool, and waits for the recorder when there are none. */
#include "inproc/pool.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

#include "inproc/system.h"

#define READY_BLOCKS 16
#define NAP_NS 100000000
#define NAP_SPINS 4000000 /* roughly as long, where a sandbox forbids sleeping */
#define PATIENCE_NAPS 100

struct pool_header *pool;

static char *segments[POOL_SEGMENTS];

static char *as_segment(long address)
{
	if (address < 0)
		return NULL;
	sys(SYS_madvise, address, SEGMENT_BYTES + BLOCK_BYTES, MADV_DONTDUMP);
	return (char *)address;
}

/* Each mapping reaches one block into the next segment, for its last half block, and for
 * map_segment() to start from. */
bool pool_attach(int fd)
{
	/* The pool of an earlier recording makes way, so that its header never ceases to be one. */
	char *first =
		as_segment(sys(SYS_mmap, (long)pool, SEGMENT_BYTES + BLOCK_BYTES,
			       PROT_READ | PROT_WRITE, MAP_SHARED | (pool ? MAP_FIXED : 0), fd));

	if (!first)
		return false;
	for (size_t at = 1; at < POOL_SEGMENTS && segments[at]; at++) {
		sys_free(segments[at], SEGMENT_BYTES + BLOCK_BYTES);
		segments[at] = NULL;
	}
	segments[0] = first;
	pool = (void *)segments[0];
	/* A page fault takes as long as a hundred calls, and would be put down to one of them. */
	sys(SYS_madvise, (long)pool, READY_BLOCKS * BLOCK_BYTES, MADV_POPULATE_WRITE);
	return true;
}

/* With an old size of 0, mremap maps the same file again, and so needs no descriptor. */
static char *map_segment(uint32_t number)
{
	char *segment = __atomic_load_n(&segments[number], __ATOMIC_ACQUIRE);
	char *theirs = NULL;

	if (segment)
		return segment;
	segment = as_segment(sys(SYS_mremap, (long)(segments[number - 1] + SEGMENT_BYTES), 0,
				 SEGMENT_BYTES + BLOCK_BYTES, MREMAP_MAYMOVE));
	if (!segment || __atomic_compare_exchange_n(&segments[number], &theirs, segment, false,
						    __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
		return segment;
	sys_free(segment, SEGMENT_BYTES + BLOCK_BYTES);
	return theirs;
}

bool pool_is_drained(void)
{
	/* The kernel clears the owner's tid when it dies. */
	return pool && (__atomic_load_n(&pool->recorder, __ATOMIC_RELAXED) & FUTEX_TID_MASK);
}

static struct block *block_in(char *segment, uint32_t index)
{
	return (void *)(segment + block_offset(index) % SEGMENT_BYTES);
}

/* A block that was used before is the first choice: it is mapped and likely in a cache. */
static uint32_t pop(struct pool_segment *shared, char *segment, uint32_t first, uint32_t limit)
{
	uint64_t list = __atomic_load_n(&shared->free, __ATOMIC_ACQUIRE);
	uint32_t touched;

	while ((uint32_t)list) {
		uint32_t index = (uint32_t)list;
		uint32_t below = block_in(segment, index)->link;

		if (__atomic_compare_exchange_n(&shared->free, &list,
						free_list_with_top(list, below), true,
						__ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
			return index;
	}
	touched = __atomic_load_n(&shared->touched, __ATOMIC_RELAXED);
	while (first + touched < limit)
		if (__atomic_compare_exchange_n(&shared->touched, &touched, touched + 1, true,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return first + touched;
	return 0;
}

static struct block *try_take(uint32_t tid)
{
	uint32_t limit = __atomic_load_n(&pool->block_limit, __ATOMIC_RELAXED);

	for (uint32_t at = 0; at < POOL_SEGMENTS; at++) {
		uint32_t first = block_index_at(at * SEGMENT_BYTES);
		uint32_t end = block_index_at((at + 1) * SEGMENT_BYTES);
		char *segment = first < limit ? map_segment(at) : NULL;
		struct block *block;
		uint32_t index;

		if (!segment)
			break;
		index = pop(&pool->segments[at], segment, first, end < limit ? end : limit);
		if (!index)
			continue;
		block = block_in(segment, index);
		block->used = block_start_bytes(index);
		block->next = 0;
		block->index = index;
		block->tid = tid;
		return block;
	}
	return NULL;
}

static struct block *try_take_first(uint32_t tid)
{
	uint32_t room = __atomic_load_n(&pool->lane_room, __ATOMIC_SEQ_CST);
	struct block *block = room ? try_take(tid) : NULL;

	/* Claimed last, so that a thread that is killed while it waits takes no room with it. */
	while (block && room)
		if (__atomic_compare_exchange_n(&pool->lane_room, &room, room - 1, true,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return block;
	if (block)
		pool_free_block(pool, block, block->index);
	return NULL;
}

bool pool_refuses_lane(void)
{
	if (!__atomic_load_n(&pool->is_full, __ATOMIC_SEQ_CST))
		return false;
	pool_report(TROUBLE_THREADS);
	return true;
}

static bool refilled_since(uint32_t refills)
{
	return __atomic_load_n(&pool->refills, __ATOMIC_SEQ_CST) != refills;
}

/* Returns whether it was a whole nap, with no word from the recorder. */
static bool nap(uint32_t refills)
{
	/* A deadline, so that a busy timer signal cannot make the wait endless. */
	struct timespec until;
	long result = sys(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&until);

	if (result == 0) {
		until.tv_sec += (until.tv_nsec + NAP_NS) / 1000000000;
		until.tv_nsec = (until.tv_nsec + NAP_NS) % 1000000000;
		do {
			result = sys(SYS_futex, (long)&pool->refills, FUTEX_WAIT_BITSET, refills,
				     (long)&until, 0, FUTEX_BITSET_MATCH_ANY);
		} while (result == -EINTR);
	}
	if (result != 0 && result != -ETIMEDOUT)
		for (int spin = 0; spin < NAP_SPINS && !refilled_since(refills); spin++)
			arch_spin();
	return !refilled_since(refills);
}

struct block *pool_take(uint32_t tid, bool is_first, bool wait)
{
	/* Until one gets a block again, the others do not each wait as long. */
	static _Atomic bool has_waited_in_vain;
	struct block *block = is_first ? try_take_first(tid) : try_take(tid);
	int naps = 0;

	while (!block && wait && !pool->is_attached && !has_waited_in_vain && pool_is_drained()) {
		uint32_t refills = __atomic_load_n(&pool->refills, __ATOMIC_SEQ_CST);

		__atomic_store_n(&pool->starved, 1, __ATOMIC_SEQ_CST);
		if (is_first && pool_refuses_lane())
			break;
		block = is_first ? try_take_first(tid) : try_take(tid);
		if (!block)
			naps = nap(refills) ? naps + 1 : 0;
		if (naps == PATIENCE_NAPS)
			has_waited_in_vain = true;
	}
	if (block && has_waited_in_vain)
		has_waited_in_vain = false;
	return block;
}

void pool_announce(struct block *first)
{
	uint32_t older = __atomic_load_n(&pool->new_lanes, __ATOMIC_RELAXED);

	do {
		first->link = older;
	} while (!__atomic_compare_exchange_n(&pool->new_lanes, &older, first->index, true,
					      __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}

uint32_t pool_serial(void)
{
	return __atomic_fetch_add(&pool->last_serial, 1, __ATOMIC_RELAXED) % RAW_VALUE_MASK + 1;
}

void pool_report(enum pool_trouble trouble)
{
	if (!(__atomic_load_n(&pool->troubles, __ATOMIC_RELAXED) & 1u << trouble))
		__atomic_fetch_or(&pool->troubles, 1u << trouble, __ATOMIC_RELAXED);
}
