/*
 * Starts lanes, moves them to new blocks and counts what must be dropped. A signal handler may run
 * this same code between any two steps, and may never return.
 */
#include "inproc/lane.h"

#include <signal.h>

#include "inproc/pool.h"
#include "inproc/preload.h"
#include "inproc/process.h"
#include "inproc/system.h"
#include "inproc/thread.h"

/* If a handler starts the lane first, the recorder is left with one that has no events. */
static bool start_lane(const struct writer *writer, struct block *old, uintptr_t sp)
{
	struct lane *lane = writer->lane;
	struct lane_start start;
	struct block *first;

	if (pool_refuses_lane())
		return false;
	thread_describe(writer, sp, &start);
	first = pool_take(start.tid, true, !lane->lost);
	if (!first)
		return false;
	*(struct lane_start *)(void *)((char *)first + block_start_bytes(first->index)) = start;
	first->used += sizeof(start);
	pool_announce(first);
	lane->tid = start.tid;
	if (__atomic_compare_exchange_n(&lane->block, &old, first, false, __ATOMIC_SEQ_CST,
					__ATOMIC_RELAXED))
		__atomic_store_n(&lane->process, start.process, __ATOMIC_RELEASE);
	return true;
}

static bool move_on(struct lane *lane, struct block *full, uint64_t *rseq)
{
	/* Once it has given up on the recorder, a thread does not wait for each event again. */
	struct block *next = pool_take(lane->tid, false, !lane->lost);

	if (!next)
		return false;
	if (!arch_lane_move(lane, full, next, next->index, rseq))
		pool_free_block(pool, next, next->index);
	return true;
}

static bool append(const struct writer *writer, uint32_t code, uintptr_t address,
		   struct raw_event *payload, size_t bytes)
{
	struct lane *lane = writer->lane;
	uint64_t no_rseq;
	uint64_t *rseq = writer->rseq ? writer->rseq : &no_rseq;

	for (;;) {
		struct block *block = __atomic_load_n(&lane->block, __ATOMIC_ACQUIRE);
		uint32_t lost = lane->lost;
		uint64_t ticks;

		if (__atomic_load_n(&lane->process, __ATOMIC_ACQUIRE) != process_serial()) {
			if (!start_lane(writer, block, (uintptr_t)payload))
				return false;
			continue;
		}
		ticks = process_ticks();
		payload[-2] = raw_event_make(ticks, raw_code(RAW_LOST, 0), lost);
		payload[-1] = raw_event_make(ticks, code, address);
		if (arch_lane_append(lane, block, payload - 1 - !!lost,
				     RAW_BYTES * (size_t)(!!lost + 1) + bytes, rseq)) {
			lane->lost = 0;
			return true;
		}
		if (!move_on(lane, block, rseq))
			return false;
	}
}

static bool append_without_signals(const struct writer *writer, uint32_t code, uintptr_t address,
				   struct raw_event *payload, size_t bytes)
{
	const uint64_t all = UINT64_MAX;
	uint64_t old;
	long failed = sys(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&old, sizeof(old));
	bool written = append(writer, code, address, payload, bytes);

	if (!failed)
		sys(SYS_rt_sigprocmask, SIG_SETMASK, (long)&old, 0, sizeof(old));
	return written;
}

void lane_emit_from(uintptr_t sp, uint32_t code, uintptr_t address, void *payload, size_t bytes)
{
	struct writer writer;

	if (!pool)
		preload_miss_call();
	if (!pool_is_drained())
		return;
	writer = thread_writer(sp);
	if (writer.lane && (writer.rseq ? append : append_without_signals)(&writer, code, address,
									   payload, bytes)) {
		if (writer.may_go_fast)
			writer.lane->fast_process = writer.lane->process;
		return;
	}
	__atomic_fetch_add(&pool->lost_events, 1, __ATOMIC_RELAXED);
	if (writer.lane && writer.lane->lost < UINT32_MAX) {
		writer.lane->lost++;
		writer.lane->fast_process = NEVER_FAST;
	}
}

void lane_emit_long(uint32_t code, uintptr_t address, void *payload, size_t bytes)
{
	lane_emit_from(address, code, address, payload, bytes);
}

void lane_emit(uint32_t code, uintptr_t address, const union raw_payload *payload)
{
	union raw_payload room[LANE_HEADROOM_BYTES / RAW_BYTES + 1];
	union raw_payload *copy = &room[LANE_HEADROOM_BYTES / RAW_BYTES];

	if (payload)
		*copy = *payload;
	lane_emit_long(code, address, copy, payload ? sizeof(*payload) : 0);
}
