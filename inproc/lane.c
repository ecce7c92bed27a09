/*
 * Starts lanes, moves them to new blocks and counts what must be dropped. A signal handler may run
 * this same code between any two steps, and may never return.
 */
#include "inproc/lane.h"

#include <signal.h>

#include "inproc/pool.h"
#include "inproc/process.h"
#include "inproc/system.h"
#include "inproc/thread.h"

/* If a handler starts the lane first, the recorder is left with one that has no events. */
static bool start_lane(const struct writer *writer, struct block *old, uintptr_t sp)
{
	struct lane *lane = writer->lane;
	struct lane_start start;
	struct block *first;

	thread_describe(writer, sp, &start);
	first = pool_take(start.tid, !lane->lost);
	if (!first)
		return false;
	*(struct lane_start *)first->data = start;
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
	struct block *next = pool_take(lane->tid, !lane->lost);

	if (!next)
		return false;
	if (!arch_lane_move(lane, full, next, next->index, rseq))
		pool_free_block(pool, next, next->index);
	return true;
}

static bool append(const struct writer *writer, uint32_t code, uintptr_t address,
		   const union raw_payload *payload)
{
	struct lane *lane = writer->lane;
	uint64_t no_rseq;
	uint64_t *rseq = writer->rseq ? writer->rseq : &no_rseq;

	for (;;) {
		struct block *block = __atomic_load_n(&lane->block, __ATOMIC_ACQUIRE);
		uint32_t lost = lane->lost;
		struct {
			struct raw_event lost;
			struct raw_event event;
			union raw_payload payload;
		} bytes;
		uint64_t ticks;

		if (__atomic_load_n(&lane->process, __ATOMIC_ACQUIRE) != process_serial()) {
			if (!start_lane(writer, block, address))
				return false;
			continue;
		}
		ticks = process_ticks();
		bytes.lost = raw_event_make(ticks, raw_code(RAW_LOST, 0), lost);
		bytes.event = raw_event_make(ticks, code, address);
		if (payload)
			bytes.payload = *payload;
		if (arch_lane_append(lane, block, lost ? &bytes.lost : &bytes.event,
				     RAW_BYTES * (size_t)(!!lost + 1 + !!payload), rseq)) {
			lane->lost = 0;
			return true;
		}
		if (!move_on(lane, block, rseq))
			return false;
	}
}

static bool append_without_signals(const struct writer *writer, uint32_t code, uintptr_t address,
				   const union raw_payload *payload)
{
	const uint64_t all = UINT64_MAX;
	uint64_t old;
	long failed = sys(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&old, sizeof(old));
	bool written = append(writer, code, address, payload);

	if (!failed)
		sys(SYS_rt_sigprocmask, SIG_SETMASK, (long)&old, 0, sizeof(old));
	return written;
}

void lane_emit(uint32_t code, uintptr_t address, const union raw_payload *payload)
{
	struct writer writer;

	if (!pool_is_drained())
		return;
	writer = thread_writer(address);
	if (writer.lane &&
	    (writer.rseq ? append : append_without_signals)(&writer, code, address, payload)) {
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
