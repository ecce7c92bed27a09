/* Starts and ends lanes, and carries a task across an exec. */
#include "user/capture/roster.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/capture/obituary.h"
#include "user/capture/procfs.h"
#include "user/capture/snapshots.h"

/* A quiet thread is looked for after an eighth of the time for which it has been quiet. */
#define CHECK_DIVISOR 8
#define SHORTEST_CHECK_NS NS_PER_MS
#define LONGEST_CHECK_NS (250 * NS_PER_MS)

#ifndef NS_GET_PID_FROM_PIDNS
#define NS_GET_PID_FROM_PIDNS _IOR(NSIO, 0x6, int)
#endif

#define CUT_SHORT_NS (5 * NS_PER_SECOND)
#define NAMES_PER_FLUSH 64

static bool ids_are_ours(const struct lane *lane)
{
	return !(lane->start.flags & LANE_FOREIGN_IDS);
}

/* A process may be gone by the time that its first call is read, and have had a placeholder. */
static int watch_process(const struct roster *roster, const struct lane_start *start)
{
	/* Most descriptors are left for serving the targets. */
	if (!roster->round->snapshots || start->flags & LANE_FOREIGN_IDS ||
	    HASH_COUNT(roster->processes) > (unsigned)getdtablesize() / 4)
		return -1;
	array_for_each(lane, &roster->lanes)
		if ((*lane)->start.pid == start->pid && (*lane)->process->pidfd >= 0)
			return fcntl((*lane)->process->pidfd, F_DUPFD_CLOEXEC, 0);
	return pidfd_open((pid_t)start->pid, 0);
}

static struct process *process_of(struct roster *roster, const struct lane_start *start)
{
	uint64_t key = (uint64_t)start->process << 32 | start->pid;
	struct process *process;

	HASH_FIND(hh, roster->processes, &key, sizeof(key), process);
	if (!process) {
		process = must_calloc(1, sizeof(*process));
		process->key = key;
		process->pidfd = watch_process(roster, start);
		HASH_ADD(hh, roster->processes, key, sizeof(key), process);
	}
	return process;
}

static struct inbox *find_inbox(const struct roster *roster, uint32_t tid)
{
	struct inbox *inbox;

	HASH_FIND(hh, roster->inboxes, &tid, sizeof(tid), inbox);
	return inbox;
}

static void add_lane(struct roster *roster, struct lane *lane)
{
	lane->process = process_of(roster, &lane->start);
	lane->process->lanes++;
	array_push(&roster->lanes, lane);
	if (!ids_are_ours(lane))
		return;
	lane->inbox = find_inbox(roster, lane->start.tid);
	if (!lane->inbox) {
		lane->inbox = must_calloc(1, sizeof(*lane->inbox));
		lane->inbox->tid = lane->start.tid;
		HASH_ADD(hh, roster->inboxes, tid, sizeof(lane->inbox->tid), lane->inbox);
	}
	lane->inbox->lanes++;
	lane->inbox->newcomers++;
	lane->inbox->last_newcomer = lane;
	lane->is_newcomer = true;
}

const struct lane_start *source_newcomer(const struct roster *roster, uint32_t tid)
{
	const struct inbox *inbox = find_inbox(roster, tid);
	const struct lane *lane = inbox ? inbox->last_newcomer : NULL;

	return lane && lane->block ? &lane->start : NULL;
}

void source_introduce(struct roster *roster, const struct lane_start *start, uint64_t time_ns)
{
	add_lane(roster, lane_introduce(start, time_ns, roster->round->span.end_ns));
}

bool source_post(struct roster *roster, uint32_t tid, const struct post *post,
		 const struct event *values, size_t value_count)
{
	struct inbox *inbox = find_inbox(roster, tid);

	if (inbox)
		inbox_add(inbox, post, values, value_count);
	return inbox;
}

static void settle_in(struct lane *lane)
{
	if (lane->inbox && lane->is_newcomer)
		lane->inbox->newcomers--;
	if (lane->inbox && lane->inbox->last_newcomer == lane)
		lane->inbox->last_newcomer = NULL;
	lane->is_newcomer = false;
}

/* A thread that has ended by now keeps its ids, as do all before Linux 6.11. */
static void translate_ids(const struct roster *roster, struct lane_start *start)
{
	int pid = ioctl(roster->pid_namespace, NS_GET_PID_FROM_PIDNS, (unsigned long)start->pid);
	int tid = ioctl(roster->pid_namespace, NS_GET_PID_FROM_PIDNS, (unsigned long)start->tid);

	if (pid <= 0 || tid <= 0)
		return;
	start->pid = pid;
	start->tid = tid;
	start->parent_pid = procfs_id(pid, "PPid:");
	start->flags &= ~LANE_FOREIGN_IDS;
}

void roster_adopt(struct roster *roster)
{
	struct pool *pool = roster->round->pool;
	uint32_t index = __atomic_exchange_n(&pool->header->new_lanes, 0, __ATOMIC_ACQUIRE);
	struct block *first;

	for (uint32_t count = 0; count < pool->limit && (first = pool_block(pool, index));
	     count++) {
		struct lane *lane = lane_create(pool, first, roster->round->span.end_ns);

		index = __atomic_exchange_n(&first->link, 0, __ATOMIC_RELAXED);
		if (lane && !ids_are_ours(lane) && roster->pid_namespace)
			translate_ids(roster, &lane->start);
		if (lane)
			add_lane(roster, lane);
	}
}

static void look_for_crash(struct roster *roster, struct lane *lane)
{
	if (lane->wait_status < 0 && ids_are_ours(lane)) {
		int status =
			obituary_status(lane->process->pidfd, lane->start.pid, lane->start.tid);

		if (status > 0 && WIFSIGNALED(status))
			lane->wait_status = status;
	}
	snapshots_note_end(roster->round->snapshots, (pid_t)lane->start.pid, lane->wait_status);
}

static void end_task(struct roster *roster, struct lane *lane, enum trace_task_state state)
{
	struct task *task = lane->task;
	bool inside_calls = pairing_has_open_frames(&lane->pairing);
	uint64_t end_ns = lane->pairing.last_ns;

	if (roster->round->snapshots && state == TASK_ENDED)
		look_for_crash(roster, lane);
	if (inside_calls)
		end_ns = MAX(end_ns, lane->alive_ns);
	end_ns = MIN(end_ns, MAX(filter_finish_ns(roster->filter), task->about.start_ns));
	pairing_finish(&lane->pairing, 0);
	task_close(task, end_ns);
	task_set_end(task, state, lane->wait_status, end_ns);
	if (inside_calls && lane->wait_status < 0 && ids_are_ours(lane))
		array_push(&roster->cut_short, task);
	else
		free(task);
}

static void finish_lane(struct roster *roster, struct lane *lane, enum trace_task_state state)
{
	if (lane->task && !lane->finished)
		end_task(roster, lane, state);
	settle_in(lane);
	if (lane->inbox && lane->inbox->reader == lane)
		lane->inbox->reader = NULL;
	lane->finished = true;
	lane->waits = false;
}

/* Takes @old's task for a lane that goes on with its thread from @time_ns, which may move on. */
static struct task *hand_over(struct roster *roster, struct lane *old, const struct lane *lane,
			      uint64_t *time_ns)
{
	struct task *task = old->task;

	pairing_finish(&old->pairing, *time_ns);
	*time_ns = old->pairing.last_ns;
	task_rename(task, lane->start.name);
	old->task = NULL;
	finish_lane(roster, old, TASK_ENDED);
	return task;
}

/* Whether @lane's image has replaced @old's. In another pid namespace a pid proves nothing. */
static bool is_replaced(const struct lane *old, const struct lane *lane)
{
	return old->start.pid == lane->start.pid && old->process != lane->process && old->task &&
	       !old->finished && ids_are_ours(old) == ids_are_ours(lane) &&
	       (ids_are_ours(old) || old->tried_exec);
}

/* An exec ends every thread. Returns the first one's task, which goes on, or NULL. */
static struct task *follow_exec(struct roster *roster, const struct lane *lane, uint64_t *time_ns)
{
	struct task *task = NULL;

	array_for_each(other, &roster->lanes) {
		struct lane *old = *other;

		if (!is_replaced(old, lane))
			continue;
		if (old->start.tid == lane->start.tid && !task)
			task = hand_over(roster, old, lane, time_ns);
		old->wait_status = 0;
		finish_lane(roster, old, TASK_ENDED);
	}
	return task;
}

/* Threads that cannot be looked for are known to be gone when another has their storage. */
static void notice_reuse(struct roster *roster, const struct lane *lane)
{
	array_for_each(other, &roster->lanes)
		if ((*other)->process == lane->process && (*other)->task &&
		    (*other)->start.storage == lane->start.storage)
			(*other)->dead = true;
}

static bool is_placeholder(const struct lane *lane)
{
	return lane->start.process == PLACEHOLDER_PROCESS;
}

bool roster_start(struct roster *roster, struct lane *lane)
{
	uint64_t time_ns = tick_span_bounded_ns(&roster->round->span, lane->waits_at);
	struct lane *before = lane->inbox ? lane->inbox->reader : NULL;
	bool is_same_thread = before && !before->said_end;
	struct task *task = NULL;

	if (lane->start.flags & LANE_NEW_IMAGE) {
		task = follow_exec(roster, lane, &time_ns);
	} else if (is_same_thread && !lane->block &&
		   (is_placeholder(lane) || !is_placeholder(before))) {
		finish_lane(roster, lane, TASK_ENDED);
		return false;
	} else if (is_same_thread && !before->block) {
		task = hand_over(roster, before, lane, &time_ns);
	} else if (!ids_are_ours(lane) && lane->start.storage) {
		notice_reuse(roster, lane);
	}
	if (!task)
		task = task_create(roster->writer, roster->filter, &lane->start, time_ns);
	if (roster->meters && !task->meter)
		task->meter = meter_open(roster->meters, lane->start.pid);
	if (task->meter)
		meter_follow(task->meter, &lane->start);
	roster->task_count += !is_placeholder(lane);
	settle_in(lane);
	if (lane->inbox)
		lane->inbox->reader = lane;
	lane_start(lane, roster->round, task, time_ns);
	return true;
}

void roster_check_thread(struct lane *lane, uint64_t now_ns)
{
	if (lane->dead || !ids_are_ours(lane))
		return;
	if (tgkill((pid_t)lane->start.pid, (pid_t)lane->start.tid, 0) && errno != EPERM)
		lane->dead = true;
	else
		lane->alive_ns = now_ns;
}

void roster_check_threads(struct roster *roster, uint64_t now_ns)
{
	struct pool *pool = roster->round->pool;
	/* New threads then wait for the room of those that have ended, or are refused. */
	const bool is_crowded = !__atomic_load_n(&pool->header->lane_room, __ATOMIC_RELAXED);
	bool may_make_room = __atomic_load_n(&pool->header->new_lanes, __ATOMIC_SEQ_CST);

	array_for_each(item, &roster->lanes) {
		struct lane *lane = *item;
		uint64_t pause_ns = (now_ns - lane->active_ns) / CHECK_DIVISOR;

		if (is_crowded ||
		    now_ns - lane->alive_ns >= MIN(pause_ns + SHORTEST_CHECK_NS, LONGEST_CHECK_NS))
			roster_check_thread(lane, now_ns);
		may_make_room |= lane->block && lane->dead;
	}
	/* The living are not counted: a thread may be killed between taking room and showing up. */
	pool_set_full(pool, is_crowded && !may_make_room);
}

/*
 * A thread that is idle inside calls is not looked for. If its process has died since, it would
 * count as ended when it was last seen, and the snapshot might lose its calls.
 */
void roster_call_roll(struct roster *roster)
{
	roster->roll_call_ns = monotonic_ns();
	roster_adopt(roster);
	array_for_each(item, &roster->lanes) {
		struct lane *lane = *item;

		if (!lane->task || lane_has_event(lane) || !pairing_has_open_frames(&lane->pairing))
			roster_check_thread(lane, roster->roll_call_ns);
	}
}

void roster_process_ended(struct roster *roster, pid_t pid, int wait_status, uint64_t now_ns)
{
	roster_adopt(roster);
	snapshots_note_end(roster->round->snapshots, pid, wait_status);
	array_for_each(item, &roster->lanes) {
		struct lane *lane = *item;

		if (lane->start.pid != (uint32_t)pid || !ids_are_ours(lane))
			continue;
		lane->dead = true;
		lane->alive_ns = now_ns;
		lane->wait_status = wait_status;
	}
	array_for_each(task, &roster->cut_short)
		if ((*task)->about.pid == (uint32_t)pid &&
		    now_ns - (*task)->about.end_ns < 2 * LONGEST_CHECK_NS)
			task_set_end(*task, TASK_ENDED, wait_status, (*task)->about.end_ns);
}

static void destroy_lane(struct roster *roster, struct lane *lane)
{
	struct process *process = lane->process;

	if (lane->inbox && !--lane->inbox->lanes) {
		HASH_DEL(roster->inboxes, lane->inbox);
		inbox_destroy(lane->inbox);
	}
	free(lane);
	if (--process->lanes)
		return;
	HASH_DEL(roster->processes, process);
	if (process->pidfd >= 0)
		close(process->pidfd);
	stack_set_clear(&process->stacks);
	free(process);
}

void roster_sweep(struct roster *roster)
{
	size_t kept = 0;

	array_for_each(item, &roster->lanes) {
		struct lane *lane = *item;

		/* Its last event may seem to lie just ahead, as clocks of CPUs differ a little. */
		if (lane->dead && !lane_has_event(lane))
			finish_lane(roster, lane, TASK_ENDED);
		if (!lane->finished) {
			roster->lanes.items[kept++] = lane;
			continue;
		}
		if (lane->block)
			pool_end_lane(roster->round->pool, lane->block);
		destroy_lane(roster, lane);
	}
	roster->lanes.count = kept;
}

/* One thread can rename another, and then only the kernel knows. */
static void refresh_name(const struct lane *lane)
{
	char *name = procfs_line("", "/proc/%u/task/%u/comm", lane->start.pid, lane->start.tid);

	if (name)
		task_rename(lane->task, name);
	free(name);
}

static void forget_cut_short(struct roster *roster, uint64_t before_ns)
{
	size_t kept = 0;

	array_for_each(task, &roster->cut_short) {
		if ((*task)->about.end_ns < before_ns)
			free(*task);
		else
			roster->cut_short.items[kept++] = *task;
	}
	roster->cut_short.count = kept;
}

void roster_flush(struct roster *roster)
{
	uint64_t now_ns = roster->round->span.end_ns;
	size_t names = 0;

	array_for_each(item, &roster->lanes) {
		struct lane *lane = *item;

		if (!lane->task)
			continue;
		if (lane->task->unflushed && ids_are_ours(lane) && names++ < NAMES_PER_FLUSH)
			refresh_name(lane);
		task_flush(lane->task, now_ns);
	}
	trace_writer_settle(roster->writer, now_ns);
	forget_cut_short(roster, now_ns - MIN(now_ns, CUT_SHORT_NS));
}

void roster_finish(struct roster *roster, enum trace_task_state state)
{
	array_for_each(item, &roster->lanes) {
		if (state == TASK_RUNNING && !(*item)->dead)
			(*item)->alive_ns = roster->round->span.end_ns;
		finish_lane(roster, *item, (*item)->dead ? TASK_ENDED : state);
		destroy_lane(roster, *item);
	}
	array_free(&roster->lanes);
	forget_cut_short(roster, UINT64_MAX);
	array_free(&roster->cut_short);
}
