/*
 * Paces the probing of children that run on meanwhile. While the kernel sets or removes a process's
 * probes it holds up every fork, so doing that for each would stall a server that forks often.
 */
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/capture/uprobe/state.h"

/* Setting them gets a fortieth of the time, and removing them takes as much again. */
#define PAUSE_FACTOR 40
#define CREDIT_NS (4 * NS_PER_SECOND)

/* Measured on PostgreSQL, a child loses about half of what its parent's links took. */
#define MOST_CHILD_COST_NS (100 * NS_PER_MS)
#define MOST_DEBT_NS (500 * NS_PER_MS)

#define USUAL_NS_PER_STEP 10000
#define NOTABLY_MANY 10
#define NOTABLE_DELAY_NS (100 * NS_PER_MS)

void newcomers_expect(struct followed_process *parent, const struct uprobe_plan *plan)
{
	parent->bequest_ns = MAX(parent->bequest_ns, plan->steps.count * USUAL_NS_PER_STEP);
}

/* One that has lived for less than its links will take is likely to end before they are of use. */
bool newcomer_is_due(const struct uprobe_engine *engine, const struct followed_process *process)
{
	const struct newcomers *newcomers = &engine->newcomers;
	const uint64_t now_ns = monotonic_ns();

	if (thinning_ends_recording(engine->thinning))
		return false;
	return !process->born_ns || process->linking_ns ||
	       (now_ns >= process->born_ns + process->bequest_ns &&
		now_ns + CREDIT_NS >= newcomers->paid_ns);
}

void newcomer_pay(struct uprobe_engine *engine, struct followed_process *process, uint64_t since_ns)
{
	struct newcomers *newcomers = &engine->newcomers;
	const uint64_t now_ns = monotonic_ns();

	process->linking_ns += now_ns - since_ns;
	process->bequest_ns = MAX(process->bequest_ns, process->linking_ns);
	if (process->born_ns)
		newcomers->paid_ns =
			MAX(newcomers->paid_ns, now_ns) + PAUSE_FACTOR * (now_ns - since_ns);
}

void newcomer_settle(struct uprobe_engine *engine, struct followed_process *process)
{
	struct newcomers *newcomers = &engine->newcomers;

	if (process->born_ns && process->has_probes)
		newcomers->longest_delay_ns =
			MAX(newcomers->longest_delay_ns, monotonic_ns() - process->born_ns);
	process->born_ns = 0;
}

void newcomer_leave(struct uprobe_engine *engine, const struct followed_process *process)
{
	if (process->born_ns && ++engine->newcomers.missed == NOTABLY_MANY && !engine->thinning)
		say("children keep ending before they have probes, and uprobes slow each of them "
		    "down; --engine=inproc traces them from their first call");
}

/* A fork copies the breakpoints, and the child takes a trap and a page copy for each that it meets.
 */
void newcomer_end(struct uprobe_engine *engine, const struct followed_process *process)
{
	struct newcomers *newcomers = &engine->newcomers;
	const uint64_t now_ns = monotonic_ns();
	const double earned_ns = engine->options->budget * (double)(now_ns - newcomers->debt_at_ns);

	if (!engine->thinning || !process->born_ns || !process->is_fork)
		return;
	newcomers->debt_ns = MAX(newcomers->debt_ns - earned_ns, 0) +
			     (double)MIN(process->bequest_ns / 2, MOST_CHILD_COST_NS);
	newcomers->debt_at_ns = now_ns;
	if (newcomers->debt_ns > MOST_DEBT_NS)
		thinning_give_up(engine->thinning, process->parent_pid, FORKS_TOO_OFTEN);
}

void newcomers_report(struct uprobe_engine *engine)
{
	const struct newcomers *newcomers = &engine->newcomers;

	if (newcomers->longest_delay_ns >= NOTABLE_DELAY_NS)
		catalog_add_gap(engine->catalog, "a child ran for %.1f s before it had its probes",
				(double)newcomers->longest_delay_ns / NS_PER_SECOND);
	if (newcomers->missed)
		catalog_add_gap(
			engine->catalog,
			"%zu of the forks and execs never got their probes: all or most of their "
			"calls are missing",
			newcomers->missed);
}
