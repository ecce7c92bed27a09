/* Reads one thread's chain of blocks, and gives each back when the thread has moved on. */
#include "user/capture/lane.h"

#include <string.h>

#define FIRST_EVENT_AT (BLOCK_HEADER_BYTES + sizeof(struct lane_start))

static size_t used_bytes(const struct block *block)
{
	uint32_t used = __atomic_load_n(&block->used, __ATOMIC_ACQUIRE);

	return used > BLOCK_BYTES ? BLOCK_BYTES : used / RAW_BYTES * RAW_BYTES;
}

static const struct raw_event *event_at(const struct block *block, size_t bytes)
{
	return (const struct raw_event *)((const char *)block + bytes);
}

struct lane *lane_create(struct block *first, uint64_t now_ns)
{
	struct lane *lane;

	if (used_bytes(first) < FIRST_EVENT_AT)
		return NULL;
	lane = must_calloc(1, sizeof(*lane));
	memcpy(&lane->start, first->data, sizeof(lane->start));
	lane->block = first;
	lane->read_bytes = FIRST_EVENT_AT;
	lane->active_ns = lane->alive_ns = now_ns;
	lane->wait_status = -1;
	return lane;
}

bool lane_has_event(const struct lane *lane)
{
	return used_bytes(lane->block) > lane->read_bytes;
}

bool lane_is_behind(const struct lane *lane)
{
	return __atomic_load_n(&lane->block->next, __ATOMIC_RELAXED);
}

static void wait_at(struct lane *lane, const struct tick_span *span)
{
	lane->waits = true;
	lane->waits_at = tick_span_offset(span, *event_at(lane->block, lane->read_bytes));
}

void lane_await_start(struct lane *lane, const struct tick_span *span)
{
	if (!lane_has_event(lane))
		return;
	wait_at(lane, span);
	lane->waits = !tick_span_is_yet_to_come(span, lane->waits_at);
}

/* Puts @snapshot in the ticket's place, and returns what was there for the same ticket. */
static struct fork_snapshot *exchange_fork(struct open_forks *open, uint32_t ticket,
					   struct fork_snapshot *snapshot)
{
	typeof(open->forks[0]) *place = &open->forks[ticket % FORK_TICKETS];
	struct fork_snapshot *old = NULL;

	pthread_mutex_lock(&open->lock);
	if (snapshot || place->ticket == ticket) {
		old = place->snapshot;
		place->ticket = ticket;
		place->snapshot = snapshot;
	}
	pthread_mutex_unlock(&open->lock);
	return old;
}

void lane_start(struct lane *lane, struct lane_round *round, struct task *task, uint64_t time_ns)
{
	struct fork_snapshot *snapshot =
		exchange_fork(&round->forks, lane->start.fork_ticket, NULL);

	lane->task = task;
	pairing_start(&lane->pairing, &lane->start, &lane->process->stacks, time_ns, task_append,
		      task);
	if (snapshot)
		pairing_inherit(&lane->pairing, snapshot);
	free(snapshot);
}

/* Returns how many slots it took up. */
static size_t take_no_call(struct lane *lane, struct lane_round *round, const struct pair_run *run)
{
	uint32_t code = raw_event_code(*run->next);
	union raw_payload payload;

	if (code >> RAW_KIND_SHIFT == RAW_FORK) {
		free(exchange_fork(&round->forks, code & RAW_VALUE_MASK,
				   pairing_snapshot(&lane->pairing)));
	} else if (code >> RAW_KIND_SHIFT == RAW_EXEC) {
		lane->tried_exec = true;
	} else if (run->next + 1 < run->end) {
		memcpy(&payload, run->next + 1, sizeof(payload));
		task_rename(lane->task, payload.name);
		return 2;
	}
	return 1;
}

/*
 * The block that the thread has moved on to, if it has. A signal can make it link one block and
 * then use another, so a link counts only if it still stands when that block has an event.
 */
static struct block *next_block(const struct lane *lane, const struct pool *pool)
{
	uint32_t index = __atomic_load_n(&lane->block->next, __ATOMIC_ACQUIRE);
	struct block *next = pool_block(pool, index);

	if (!next || next == lane->block || used_bytes(next) <= BLOCK_HEADER_BYTES ||
	    __atomic_load_n(&lane->block->next, __ATOMIC_ACQUIRE) != index)
		return NULL;
	return next;
}

void lane_read(struct lane *lane, struct lane_round *round, struct pair_workspace *workspace,
	       int64_t turn)
{
	struct pair_run run = { .workspace = workspace, .span = &round->span, .turn = turn };

	lane->waits = false;
	while (lane->blocks_read < round->pool->limit) {
		struct block *next = next_block(lane, round->pool);
		enum pair_stop stop;

		run.next = event_at(lane->block, lane->read_bytes);
		run.end = event_at(lane->block, used_bytes(lane->block));
		while ((stop = pairing_run(&lane->pairing, &run)) == PAIR_NO_CALL)
			run.next += take_no_call(lane, round, &run);
		lane->read_bytes = (const char *)run.next - (const char *)lane->block;
		if (stop == PAIR_OUT_OF_TURN)
			wait_at(lane, &round->span);
		if (stop != PAIR_AT_END || !next)
			return;
		pool_give_back(round->pool, lane->block);
		lane->block = next;
		lane->read_bytes = BLOCK_HEADER_BYTES;
		lane->blocks_read++;
	}
}
