/* Drains the pool in rounds. */
#include "user/capture/drain.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/capture/call_cost.h"
#include "user/capture/snapshots.h"
#include "user/capture/switches.h"

/* A busy thread fills the first segment in 10 ms. Short rounds keep its blocks in the cache. */
#define SHORTEST_PAUSE_NS (200 * NS_PER_US)
#define LONGEST_PAUSE_NS (4 * NS_PER_MS)
#define BUSY_BLOCKS 8
#define BEHIND_BLOCKS 256

/* With thousands of lanes, even an empty round takes a while. */
#define PAUSE_NS_PER_LANE 1000

#define FLUSH_NS (400 * NS_PER_MS)

int drain_create(struct drain *drain)
{
	*drain = (struct drain){ .crew = crew_create(),
				 .flush_every_ns = FLUSH_NS,
				 .pause_ns = SHORTEST_PAUSE_NS };
	tick_span_start(&drain->round.span);
	pthread_mutex_init(&drain->round.forks.lock, NULL);
	drain->round.pool = &drain->pool;
	drain->roster.round = &drain->round;
	drain->workspaces = must_calloc(crew_size(drain->crew), sizeof(*drain->workspaces));
	return pool_create(&drain->pool, drain->round.span.vdso_clock);
}

void drain_connect(struct drain *drain, struct catalog *catalog, struct trace_writer *writer,
		   struct filter *filter)
{
	drain->catalog = catalog;
	drain->roster.writer = writer;
	drain->roster.filter = filter;
	drain->round.filter = filter;
	catalog_share_gate(catalog, &drain->pool.header->gate);
}

void drain_add_source(struct drain *drain, struct source *source)
{
	struct source **last = &drain->sources;

	while (*last)
		last = &(*last)->next;
	*last = source;
}

static void read_lane(struct drain *drain, size_t member, struct lane *lane, int64_t turn)
{
	if (!drain->workspaces[member])
		drain->workspaces[member] = pair_workspace_create(drain->catalog);
	lane_read(lane, &drain->round, drain->workspaces[member], turn);
}

static void read_alone(void *context, size_t member, size_t item)
{
	struct drain *drain = context;
	struct lane *lane = drain->busy.items[item];
	bool is_alone = lane->process->lanes == 1 && (!lane->inbox || !lane->inbox->newcomers);

	if (filter_has_switches(drain->round.filter))
		is_alone = false;
	if (lane->task)
		read_lane(drain, member, lane, is_alone ? WHOLE_TURN : NO_TURN);
	else
		lane_await_start(lane, &drain->round.span);
}

static int latest_first(const void *left, const void *right)
{
	const struct lane *a = *(struct lane *const *)left, *b = *(struct lane *const *)right;

	return (a->waits_at < b->waits_at) - (a->waits_at > b->waits_at);
}

/* The lane with the earliest event runs until it would pass the next one's. */
static void read_in_turns(struct drain *drain)
{
	struct lane **queue = must_calloc(drain->busy.count, sizeof(*queue));
	size_t count = 0;

	array_for_each(lane, &drain->busy)
		if ((*lane)->waits)
			queue[count++] = *lane;
	qsort(queue, count, sizeof(*queue), latest_first);
	while (count) {
		struct lane *lane = queue[--count];
		size_t at = count;

		if (lane->finished)
			continue;
		if (!lane->task && !roster_start(&drain->roster, lane))
			continue;
		read_lane(drain, 0, lane, count ? queue[count - 1]->waits_at : WHOLE_TURN);
		if (!lane->waits)
			continue;
		for (count++; at > 0 && queue[at - 1]->waits_at < lane->waits_at; at--)
			queue[at] = queue[at - 1];
		queue[at] = lane;
	}
	free(queue);
}

static void tell_troubles(struct drain *drain)
{
	static const char *const gaps[POOL_TROUBLES] = {
		[TROUBLE_LIBRARY] = "a library is not traced: its process was cut off from the "
				    "recorder by a sandbox or a network namespace",
		[TROUBLE_EXEC] =
			"a program that was executed is not traced: it is unreadable, under "
			"another weft, or cut off from the recorder by a sandbox, a "
			"namespace or a lack of descriptors",
		[TROUBLE_STUBS] =
			"a process has more call sites than there are return stubs: calls "
			"from the rest are counted, and their times are upper bounds",
		[TROUBLE_MODULES] =
			"a process has more than 16,384 modules: the rest are not traced",
		[TROUBLE_THREADS] = "some threads are not traced: more were alive at once than "
				    "there is room for, which `ulimit -v` and `ulimit -f` lower",
		[TROUBLE_CLOCK] = "a process shut itself off from the CPU's clock: its times from "
				  "then on are good to a few milliseconds only",
	};
	uint32_t news = __atomic_load_n(&drain->pool.header->troubles, __ATOMIC_RELAXED) &
			~drain->troubles_told;

	drain->troubles_told |= news;
	for (int trouble = 0; trouble < POOL_TROUBLES; trouble++)
		if (news & 1u << trouble && gaps[trouble])
			catalog_add_gap(drain->catalog, "%s", gaps[trouble]);
	if (news & 1u << TROUBLE_NO_RSEQ && drain->verbose)
		say("glibc has not registered restartable sequences, so recording is much slower");
}

/* Drops are counted when the recording ends, which is too late for a snapshot. */
static void warn_snapshots(struct drain *drain)
{
	bool has_dropped = __atomic_load_n(&drain->pool.header->lost_events, __ATOMIC_RELAXED);

	for (struct source *source = drain->sources; source; source = source->next)
		has_dropped |= source->has_dropped && source->has_dropped(source);
	if (has_dropped)
		catalog_add_gap(drain->catalog,
				"the recorder has fallen behind and dropped events, at this or an "
				"earlier time");
}

/* Returns how many blocks it read to their ends. */
static size_t read_lanes(struct drain *drain)
{
	const struct tick_span *span = &drain->round.span;
	size_t behind = 0, blocks = 0;

	drain->busy.count = 0;
	array_for_each(item, &drain->roster.lanes) {
		struct lane *lane = *item;
		bool is_behind = lane_is_behind(lane);

		if (!is_behind && !lane_has_event(lane))
			continue;
		behind += is_behind;
		lane->blocks_read = 0;
		lane->active_ns = span->end_ns;
		if (!lane->dead)
			lane->alive_ns = span->start_ns;
		array_push(&drain->busy, lane);
	}
	crew_run(drain->crew, behind, drain->busy.count, read_alone, drain);
	read_in_turns(drain);
	array_for_each(lane, &drain->busy)
		blocks += (*lane)->blocks_read;
	return blocks;
}

uint64_t drain_round(struct drain *drain)
{
	struct tick_span *span = &drain->round.span;
	bool hurry = false;
	size_t blocks;

	/* Whatever happened before the span's end is there to be read after it. */
	roster_check_threads(&drain->roster, span->end_ns);
	if (snapshots_are_asked_for(drain->round.snapshots))
		roster_call_roll(&drain->roster);
	tick_span_advance(span);
	__atomic_store_n(&drain->pool.header->recent_ticks, span->end_ticks, __ATOMIC_RELAXED);
	roster_adopt(&drain->roster);
	for (struct source *source = drain->sources; source; source = source->next)
		hurry |= source->poll(source, &drain->roster);
	if (!drain->expects_switches)
		drain->expects_switches = switches_expect(&drain->roster, drain->catalog);
	blocks = read_lanes(drain);
	roster_sweep(&drain->roster);
	pool_settle(&drain->pool, drain->roster.lanes.count, drain->busy.count);
	tell_troubles(drain);
	if (snapshots_are_asked_for(drain->round.snapshots))
		warn_snapshots(drain);
	snapshots_serve(drain->round.snapshots);
	if (drain->call_cost_ns <= 0)
		drain->call_cost_ns =
			call_cost_learn(drain->pool.header, span, drain->roster.writer);
	if (!drain->roster.other_tasks &&
	    span->end_ns - drain->flushed_ns >= drain->flush_every_ns) {
		roster_flush(&drain->roster);
		drain->flushed_ns = span->end_ns;
	}

	/* Otherwise that thread could only take a CPU from the program. */
	trace_writer_hurry(drain->roster.writer,
			   blocks >= BEHIND_BLOCKS && drain->busy.count < crew_size(drain->crew));
	if (blocks >= BEHIND_BLOCKS)
		return 0;
	drain->pause_ns =
		hurry || blocks >= BUSY_BLOCKS ?
			SHORTEST_PAUSE_NS :
			MIN(2 * drain->pause_ns, drain->longest_pause_ns ?: LONGEST_PAUSE_NS);
	return MAX(drain->pause_ns, drain->roster.lanes.count * PAUSE_NS_PER_LANE);
}

void drain_finish(struct drain *drain, enum trace_task_state state)
{
	uint64_t lost;

	snapshots_prepare_last(drain->round.snapshots);
	pool_release(&drain->pool);
	for (struct source *source = drain->sources; source; source = source->next)
		if (source->stop)
			source->stop(source);
	drain_round(drain);
	for (struct source *source = drain->sources, *next; source; source = next) {
		next = source->next;
		if (source->destroy)
			source->destroy(source);
	}
	roster_finish(&drain->roster, state);
	lost = __atomic_load_n(&drain->pool.header->lost_events, __ATOMIC_RELAXED);
	if (lost)
		catalog_add_gap(drain->catalog,
				"%" PRIu64 " events were dropped: the recorder had stalled, or "
				"there was no room for another thread",
				lost);
	for (size_t member = 0; member < crew_size(drain->crew); member++)
		pair_workspace_destroy(drain->workspaces[member]);
}
