/* Reads one thread's chain of blocks, and merges in what sources have posted for it. */
#pragma once

#include "user/base/hash.h"
#include <pthread.h>

#include "user/capture/pairing.h"
#include "user/capture/pool.h"
#include "user/capture/task.h"

/* The threads that share one address space and one pid. */
struct process {
	uint64_t key; /* its serial and its pid */
	size_t lanes;
	int pidfd; /* under --flight, to learn of a crash; else -1 */
	struct stack_set stacks;
	UT_hash_handle hh;
};

#define FORK_TICKETS 4096

/* Forks whose children have yet to show up. Many never do, so newer ones take their places. */
struct open_forks {
	struct {
		uint32_t ticket;
		struct fork_snapshot *snapshot;
	} forks[FORK_TICKETS];
	pthread_mutex_t lock;
};

struct lane {
	struct lane_start start;
	struct process *process;
	struct inbox *inbox; /* NULL if its ids are foreign */
	struct block *block; /* NULL if a source introduced it, */
	uint64_t introduced_ns; /* at this time */
	size_t read_bytes; /* of that block */

	struct task *task; /* NULL until its first event; the pairing starts with it */
	struct pairing pairing;
	bool is_newcomer; /* to its inbox */
	bool tried_exec;
	bool said_end; /* a source has, so its tid may be another thread's by now */
	bool waits; /* for its turn, */
	int64_t waits_at; /* at this offset */
	size_t blocks_read; /* in this round */

	uint64_t active_ns; /* when it last had events */
	uint64_t alive_ns; /* when its thread was last known to exist */
	bool dead;
	bool finished;
	int wait_status; /* of its process, or -1 */
};

/* What all lanes use in one round. */
struct lane_round {
	struct pool *pool;
	struct filter *filter;
	struct snapshots *snapshots; /* NULL without --flight */
	struct tick_span span;
	struct open_forks forks;
	bool follows_memory;
};

/* Returns NULL if @first is no lane's first block. The caller sets the process. */
struct lane *lane_create(const struct pool *pool, struct block *first, uint64_t now_ns);

struct lane *lane_introduce(const struct lane_start *start, uint64_t time_ns, uint64_t now_ns);

/* Whether it has an event to read, and whether the thread has moved on from that block. */
bool lane_has_event(const struct lane *lane);
bool lane_is_behind(const struct lane *lane);

/* For a lane with no task: makes it wait at its first event, if that falls within the span. */
void lane_await_start(struct lane *lane, const struct tick_span *span);

/* Gives a lane that waits to start its task, and the frames that it inherits. */
void lane_start(struct lane *lane, struct lane_round *round, struct task *task, uint64_t time_ns);

/* Has a lane's task judged by @filter from now on, which is new or has changed. */
void lane_refilter(struct lane *lane, struct filter *filter);

/* Reads up to the span's end, or until it must wait for a turn after @turn. */
void lane_read(struct lane *lane, struct lane_round *round, struct pair_workspace *workspace,
	       int64_t turn);
