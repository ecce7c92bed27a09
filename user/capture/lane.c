/* Reads one thread's chain of blocks, and gives each back when the thread has moved on. */
#include "user/capture/lane.h"

#include <string.h>
#include <sys/param.h>

#include "format/annotation.h"
#include "user/capture/allocations.h"
#include "user/capture/snapshots.h"

#define PREFETCH_BYTES 768

static size_t start_bytes(const struct pool *pool, const struct block *block)
{
	return block_start_bytes(pool_index_of(pool, block));
}

static size_t used_bytes(const struct block *block)
{
	uint32_t used = __atomic_load_n(&block->used, __ATOMIC_ACQUIRE);

	return used > BLOCK_BYTES ? BLOCK_BYTES : used / RAW_BYTES * RAW_BYTES;
}

static const struct raw_event *event_at(const struct block *block, size_t bytes)
{
	return (const struct raw_event *)((const char *)block + bytes);
}

struct lane *lane_introduce(const struct lane_start *start, uint64_t time_ns, uint64_t now_ns)
{
	struct lane *lane = must_calloc(1, sizeof(*lane));

	lane->start = *start;
	lane->introduced_ns = time_ns;
	lane->active_ns = lane->alive_ns = now_ns;
	lane->wait_status = -1;
	return lane;
}

struct lane *lane_create(const struct pool *pool, struct block *first, uint64_t now_ns)
{
	const size_t start = start_bytes(pool, first);
	struct lane *lane;

	if (used_bytes(first) < start + sizeof(struct lane_start))
		return NULL;
	lane = lane_introduce((const void *)event_at(first, start), 0, now_ns);
	lane->block = first;
	lane->read_bytes = start + sizeof(struct lane_start);
	return lane;
}

static bool reads_inbox(const struct lane *lane)
{
	return lane->inbox && lane->inbox->reader == lane;
}

bool lane_has_event(const struct lane *lane)
{
	if (reads_inbox(lane) && !inbox_is_empty(lane->inbox))
		return true;
	return lane->block ? used_bytes(lane->block) > lane->read_bytes : !lane->task;
}

bool lane_is_behind(const struct lane *lane)
{
	return lane->block && __atomic_load_n(&lane->block->next, __ATOMIC_RELAXED);
}

static void wait_at(struct lane *lane, int64_t offset)
{
	lane->waits = true;
	lane->waits_at = offset;
}

static int64_t next_offset(const struct lane *lane, const struct tick_span *span)
{
	return tick_span_offset(span, *event_at(lane->block, lane->read_bytes));
}

void lane_await_start(struct lane *lane, const struct tick_span *span)
{
	if (!lane_has_event(lane))
		return;
	wait_at(lane, lane->block ? next_offset(lane, span) :
				    tick_span_offset_of_ns(span, lane->introduced_ns));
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
	if (round->follows_memory && lane->block)
		allocations_mark_heap(&lane->pairing, &lane->start);
}

static void adopt_stack(struct task *task, const struct stack *stack)
{
	for (size_t depth = 1; depth <= stack->depth; depth++)
		if (stack->frames[depth].function != NO_FUNCTION)
			filter_task_adopt(task->filter, stack->frames[depth].function);
}

void lane_refilter(struct lane *lane, struct filter *filter)
{
	const struct pairing *pairing = &lane->pairing;
	struct task *task = lane->task;

	if (!task->filter) {
		task_add_filter(task, filter);
		adopt_stack(task, &pairing->home);
		if (pairing->current != &pairing->home)
			adopt_stack(task, pairing->current);
		array_for_each(function, &pairing->overlay)
			filter_task_adopt(task->filter, *function);
	}
	filter_task_reconsider(task->filter);
}

static void take_no_call(struct lane *lane, struct lane_round *round, uint32_t code,
			 const union raw_payload *payload)
{
	if (code >> RAW_KIND_SHIFT == RAW_FORK && round->follows_memory)
		allocations_mark_fork(&lane->pairing, code & RAW_VALUE_MASK);
	if (code >> RAW_KIND_SHIFT == RAW_FORK)
		free(exchange_fork(&round->forks, code & RAW_VALUE_MASK,
				   pairing_snapshot(&lane->pairing)));
	else if (code >> RAW_KIND_SHIFT == RAW_EXEC)
		lane->tried_exec = true;
	else if (code >> RAW_KIND_SHIFT == RAW_SIGNAL)
		filter_signal(round->filter, (int)(code & RAW_VALUE_MASK), lane->pairing.last_ns);
	else if (code == raw_code(RAW_CONTROL, WEFT_ON_) ||
		 code == raw_code(RAW_CONTROL, WEFT_OFF_))
		filter_switch(round->filter, code == raw_code(RAW_CONTROL, WEFT_ON_),
			      lane->pairing.last_ns);
	else if (code == raw_code(RAW_CONTROL, WEFT_SNAPSHOT_))
		snapshots_request(round->snapshots, lane->pairing.last_ns, "at weft_snapshot()");
	else if (code >> RAW_KIND_SHIFT == RAW_NAME)
		task_rename(lane->task, payload->name);
}

static void skip_no_call(struct lane *lane, struct lane_round *round, struct pair_run *run)
{
	uint32_t code = raw_event_code(*run->next++);
	union raw_payload payload = { 0 };

	if (raw_has_payload(code >> RAW_KIND_SHIFT) && run->next < run->end)
		memcpy(&payload, run->next++, sizeof(payload));
	take_no_call(lane, round, code, &payload);
}

/*
 * The block that the thread has moved on to, if it has. A signal can make it link one block and
 * then use another, so a link counts only if it still stands when that block has an event.
 */
static struct block *next_block(const struct lane *lane, const struct pool *pool)
{
	uint32_t index = __atomic_load_n(&lane->block->next, __ATOMIC_ACQUIRE);
	struct block *next = pool_block(pool, index);

	if (!next || next == lane->block || used_bytes(next) <= start_bytes(pool, next) ||
	    __atomic_load_n(&lane->block->next, __ATOMIC_ACQUIRE) != index)
		return NULL;
	return next;
}

static void read_blocks(struct lane *lane, struct lane_round *round, struct pair_run *run)
{
	while (lane->blocks_read < round->pool->limit) {
		struct block *next = next_block(lane, round->pool);
		enum pair_stop stop;

		/* Pairing looks ahead within a block only. */
		for (size_t at = 0; next && at < PREFETCH_BYTES; at += CACHE_LINE_BYTES)
			__builtin_prefetch(event_at(next, start_bytes(round->pool, next) + at));
		run->next = event_at(lane->block, lane->read_bytes);
		run->end = event_at(lane->block, used_bytes(lane->block));
		while ((stop = pairing_run(&lane->pairing, run)) == PAIR_NO_CALL)
			skip_no_call(lane, round, run);
		lane->read_bytes = (const char *)run->next - (const char *)lane->block;
		if (stop == PAIR_OUT_OF_TURN)
			wait_at(lane, next_offset(lane, &round->span));
		if (stop != PAIR_AT_END || !next)
			return;
		pool_give_back(round->pool, lane->block);
		lane->block = next;
		lane->read_bytes = start_bytes(round->pool, next);
		lane->blocks_read++;
	}
}

static void read_letter(struct lane *lane, struct lane_round *round, const struct pair_run *run)
{
	const struct post *post = &run->letter->post;
	int64_t offset = tick_span_offset_of_ns(&round->span, post->time_ns);

	/* It may be for a lane that is about to take this one's place. */
	if ((lane->inbox->newcomers && offset > run->turn) ||
	    !pairing_take_letter(&lane->pairing, run)) {
		wait_at(lane, offset);
		return;
	}
	if (post->kind == POST_RAW) {
		take_no_call(lane, round, post->code, &post->payload);
	} else if (post->kind == POST_END) {
		lane->dead = lane->said_end = true;
		lane->alive_ns = post->time_ns;
		lane->wait_status = MAX(lane->wait_status, (int)post->code);
	}
	inbox_drop_first(lane->inbox);
}

void lane_read(struct lane *lane, struct lane_round *round, struct pair_workspace *workspace,
	       int64_t turn)
{
	struct pair_run run = { .workspace = workspace,
				.span = &round->span,
				.turn = turn,
				.all_in_turn = filter_has_switches(round->filter) };

	lane->waits = false;
	do {
		run.letter = reads_inbox(lane) ? inbox_first(lane->inbox) : NULL;
		if (run.letter && run.letter->post.time_ns > round->span.end_ns)
			run.letter = NULL;
		if (lane->block)
			read_blocks(lane, round, &run);
		if (run.letter && !lane->waits)
			read_letter(lane, round, &run);
	} while (run.letter && !lane->waits);
}
