/* The accounts of processes, and what happens when one is overdrawn. */
#include "user/capture/budget/budget.h"

#include <math.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/capture/budget/choice.h"

#define WINDOW_NS (25 * NS_PER_MS)

/* A process's time is its CPU time, but an idle one can spare a little and keep its functions. */
#define LEAST_CPU_USE 0.25

/* A process may spend this much of its allowance at once, so that a short burst is seen whole. */
#define CREDIT_NS (500 * NS_PER_MS)

/* Engines measure their costs in a tight loop. In redis, cache misses add this much. */
#define COLD_FACTOR 1.5

/* Drops go this far below the budget, so that the next small change of load needs none. */
#define AIM 0.85

/* Where tracing takes nearly all the time, the difference is too uncertain to go by. */
#define LEAST_OWN_SHARE 0.1

/* Fewer say nothing of a function's rate, unless they come from a spell of this length. */
#define TELLING_CHARGES 32
#define TELLING_NS (500 * NS_PER_MS)

/* Costs that no drop can save may be those of a moment, until they have lasted this long. */
#define HOPELESS_NS (200 * NS_PER_MS)

/* Until then a child spends its parent's credit, or a server that forks for each request would have
 * no end of it. */
#define YOUTH_NS (2 * CREDIT_NS)

struct account {
	uint32_t pid;
	uint32_t payer; /* while it is young, the process that it stems from; else 0 */
	uint64_t born_ns;
	bool has_meter;
	double children_ns; /* for which its young ones have run in this window */
	uint64_t cpu_ns; /* of the process, at the last window's end */
	double window_cost_ns;

	/* Since it last had all its credit, or had functions dropped. */
	struct tally tally;
	double cost_ns;
	double time_ns;

	double debt_ns;
	uint64_t cut_ns; /* when it last had functions dropped */
	UT_hash_handle hh;
};

struct budget {
	struct source source;
	struct drain *drain;
	struct dropper *dropper;
	double share;
	meter_list meters;
	struct account *accounts;
	struct account *last_charged;
	uint64_t window_start_ns;
	bool was_dropping; /* at some time in this window */
	bool has_failed;
	bool ends_on_failure;
};

static uint64_t cpu_time_ns(uint32_t pid)
{
	struct timespec time = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid((pid_t)pid, &clock))
		clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static struct account *find_account(const struct budget *budget, uint32_t pid)
{
	struct account *account;

	HASH_FIND(hh, budget->accounts, &pid, sizeof(pid), account);
	return account;
}

static struct account *account_of(struct budget *budget, uint32_t pid)
{
	struct account *account = find_account(budget, pid);

	if (!account) {
		account = must_calloc(1, sizeof(*account));
		account->pid = pid;
		account->cpu_ns = cpu_time_ns(pid);
		HASH_ADD(hh, budget->accounts, pid, sizeof(pid), account);
	}
	return account;
}

static void account_destroy(struct account *account)
{
	tally_clear(&account->tally);
	free(account);
}

void budget_charge(struct budget *budget, uint32_t pid, uint32_t function, double cost_ns)
{
	struct tally_row *row;

	cost_ns *= COLD_FACTOR;
	if (!budget->last_charged || budget->last_charged->pid != pid)
		budget->last_charged = account_of(budget, pid);
	budget->last_charged->window_cost_ns += cost_ns;
	if (function == NO_FUNCTION)
		return;
	row = tally_row(&budget->last_charged->tally, function);
	row->cost_ns += cost_ns;
	row->charges++;
}

/* A child that is older than its parent's last drop still has those functions, so it is on its own.
 */
static struct account *payer_of(struct budget *budget, struct account *account)
{
	struct account *payer = find_account(budget, account->payer);

	if (payer && account->born_ns > payer->cut_ns &&
	    budget->window_start_ns < account->born_ns + YOUTH_NS)
		return payer;
	account->payer = 0;
	return account;
}

static struct account *account_for_meter(struct budget *budget, struct meter *meter)
{
	struct account *own = account_of(budget, meter->pid), *payer;
	struct account *parent = find_account(budget, meter->forked_from);

	/* An engine that charges by itself charges each process. */
	if (parent && meter->first_ns && !own->born_ns && budget->dropper->call_cost_ns) {
		own->payer = payer_of(budget, parent)->pid;
		own->born_ns = meter->first_ns;
	}
	/* After an exec, its parent's drops would be of no use to it. */
	if (meter->is_first && !meter->forked_from)
		own->payer = 0;
	own->has_meter = true;
	payer = payer_of(budget, own);
	/* Its CPU time may be gone with it. */
	if (payer != own)
		payer->children_ns += (double)(meter->last_ns - meter->first_ns);
	meter->first_ns = meter->last_ns = 0;
	return payer;
}

static void read_meter(struct budget *budget, struct meter *meter, double call_cost_ns)
{
	struct account *account = account_for_meter(budget, meter);
	uint64_t calls = 0;

	tally_for_each(row, &meter->tally) {
		struct tally_row *sum = tally_row(&account->tally, row->key - 1);

		sum->timed_calls += row->timed_calls;
		sum->weight_roots += row->weight_roots;
		sum->cost_ns += (double)row->calls * call_cost_ns;
		sum->charges += call_cost_ns > 0 ? row->calls : 0;
		calls += row->calls;
	}
	tally_clear(&meter->tally);
	account->window_cost_ns += (double)calls * call_cost_ns;
}

static void read_meters(struct budget *budget)
{
	struct dropper *dropper = budget->dropper;
	double call_cost_ns =
		dropper->call_cost_ns ? COLD_FACTOR * dropper->call_cost_ns(dropper) : 0;
	size_t kept = 0;

	array_for_each(meter, &budget->meters) {
		read_meter(budget, *meter, call_cost_ns);
		if ((*meter)->is_closed)
			meter_destroy(*meter);
		else
			budget->meters.items[kept++] = *meter;
	}
	budget->meters.count = kept;
}

static double take_time_ns(struct account *account, uint64_t window_ns)
{
	uint64_t before_ns = account->cpu_ns;

	account->cpu_ns = MAX(cpu_time_ns(account->pid), before_ns);
	return MAX((double)(account->cpu_ns - before_ns) + account->children_ns,
		   LEAST_CPU_USE * (double)window_ns);
}

/* Returns what the functions cost that cannot be dropped. */
static double list_candidates(const struct budget *budget, const struct account *account,
			      candidate_list *candidates)
{
	struct catalog *catalog = budget->drain->catalog;
	double fixed_ns = account->cost_ns;

	tally_for_each(row, &account->tally) {
		uint32_t function = row->key - 1, site = catalog_site_of(catalog, function);
		double weight_ns = row->timed_calls ?
					   pow(row->weight_roots / (double)row->timed_calls, 2) :
					   account->time_ns;

		if (!site || row->cost_ns <= 0 || !budget->dropper->can_drop(budget->dropper, site))
			continue;
		fixed_ns -= row->cost_ns;
		if (row->charges < TELLING_CHARGES && account->time_ns < TELLING_NS)
			continue;
		array_push(candidates,
			   (struct candidate){ .function = function,
					       .site = site,
					       .cost_ns = row->cost_ns,
					       .weight_ns = weight_ns + 1,
					       .is_named = catalog_is_named(catalog, function) });
	}
	return fixed_ns;
}

static void note_drop(const struct budget *budget, const struct account *account,
		      const struct candidate *dropped)
{
	struct catalog *catalog = budget->drain->catalog;
	char *reason = must_format("%.2f%% of the CPU time of process %u went into tracing it",
				   100 * dropped->cost_ns / MAX(account->time_ns, account->cost_ns),
				   account->pid);

	catalog_note_drop(catalog, dropped->function, budget->drain->round.span.start_ns, reason,
			  dropped->is_named);
	free(reason);
}

void budget_give_up(struct budget *budget, uint32_t pid, const char *obstacle)
{
	if (!*obstacle || budget->has_failed)
		return;
	if (budget->ends_on_failure)
		catalog_add_gap(budget->drain->catalog,
				"the recording was ended, as tracing cost process %u more than "
				"--budget=%g%%: %s. Choose functions with -P, or give --budget=off",
				pid, 100 * budget->share, obstacle);
	else
		say("tracing costs process %u more than --budget=%g%%: %s", pid,
		    100 * budget->share, obstacle);
	budget->has_failed = true;
}

bool budget_ends_recording(const struct budget *budget)
{
	return budget && budget->has_failed && budget->ends_on_failure;
}

/* Returns false if it should wait for a longer spell. */
static bool cut_costs(struct budget *budget, const struct account *account)
{
	double own_ns =
		MAX(account->time_ns - account->cost_ns, account->time_ns * LEAST_OWN_SHARE);
	double limit_ns = own_ns * budget->share / (1 - budget->share);
	candidate_list candidates = { 0 };
	double fixed_ns = list_candidates(budget, account, &candidates);
	double spared_ns = account->cost_ns;
	ARRAY(uint32_t) sites = { 0 };
	const char *obstacle = NULL;
	bool has_acted;

	array_for_each(candidate, &candidates)
		spared_ns -= candidate->cost_ns;
	/* What is spared is no reason to drop everything else. */
	choose_drops(&candidates, AIM * MAX(limit_ns - spared_ns, limit_ns / 2), limit_ns);
	array_for_each(candidate, &candidates)
		if (candidate->is_dropped)
			array_push(&sites, candidate->site);
	if (sites.count)
		obstacle = budget->dropper->drop(budget->dropper, account->pid, sites.items,
						 sites.count);
	else if (fixed_ns > limit_ns && account->time_ns >= HOPELESS_NS)
		obstacle = "its hot functions are of a kind that cannot be dropped";
	if (obstacle)
		budget_give_up(budget, account->pid, obstacle);
	array_for_each(candidate, &candidates)
		if (candidate->is_dropped && !obstacle)
			note_drop(budget, account, candidate);
	if (budget->drain->verbose && sites.count && !obstacle)
		say("tracing took about %.0f%% of the time of process %u: dropping %zu of %zu "
		    "functions",
		    MIN(100 * account->cost_ns / account->time_ns, 100), account->pid, sites.count,
		    candidates.count);
	has_acted = sites.count || account->time_ns >= TELLING_NS;
	array_free(&sites);
	array_free(&candidates);
	return has_acted;
}

static void begin_spell(struct account *account)
{
	tally_clear(&account->tally);
	account->cost_ns = account->time_ns = 0;
}

static void settle(struct budget *budget, struct account *account, uint64_t window_ns)
{
	double credit_ns = budget->share * CREDIT_NS;
	double time_ns = take_time_ns(account, window_ns);

	if (budget->was_dropping || budget->window_start_ns < account->cut_ns) {
		begin_spell(account);
		return;
	}
	account->cost_ns += account->window_cost_ns;
	account->time_ns += time_ns;
	account->debt_ns += account->window_cost_ns - budget->share * time_ns;
	if (account->debt_ns <= 0) {
		account->debt_ns = 0;
		begin_spell(account);
	} else if (account->debt_ns > credit_ns) {
		if (cut_costs(budget, account)) {
			begin_spell(account);
			account->cut_ns = monotonic_ns();
		}
		/* Little credit comes back, so that another step, if one is needed, follows soon.
		 */
		account->debt_ns = credit_ns - budget->share * WINDOW_NS;
	}
}

/* Sources are polled before lanes are read, so the meters have all up to the span's start. */
static bool poll_budget(struct source *source, struct roster *roster)
{
	struct budget *budget = (struct budget *)source;
	struct dropper *dropper = budget->dropper;
	uint64_t now_ns = roster->round->span.start_ns;
	struct account *account, *next;

	budget->was_dropping |= dropper->is_at_work && dropper->is_at_work(dropper);
	/* The first window also has the hits from while probes were being set. */
	budget->was_dropping |= !budget->window_start_ns;
	if (!budget->window_start_ns)
		budget->window_start_ns = roster->round->span.end_ns;
	if (now_ns < budget->window_start_ns + WINDOW_NS)
		return false;
	read_meters(budget);
	HASH_ITER(hh, budget->accounts, account, next) {
		if (!account->has_meter) {
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): uthash's head */
			HASH_DEL(budget->accounts, account);
			account_destroy(account);
			continue;
		}
		settle(budget, account, now_ns - budget->window_start_ns);
		account->window_cost_ns = account->children_ns = 0;
		account->has_meter = false;
	}
	budget->last_charged = NULL;
	budget->was_dropping = false;
	budget->window_start_ns = now_ns;
	return false;
}

/* No drop is worth its note in the last round. */
static void stop_budget(struct source *source)
{
	((struct budget *)source)->was_dropping = true;
}

void budget_insist(struct budget *budget)
{
	budget->ends_on_failure = true;
}

struct budget *budget_create(struct drain *drain, double share, struct dropper *dropper)
{
	struct budget *budget = must_calloc(1, sizeof(*budget));

	/* It is never destroyed: tasks outlast the sources, and hold its meters. */
	budget->source = (struct source){ .poll = poll_budget, .stop = stop_budget };
	budget->drain = drain;
	budget->dropper = dropper;
	budget->share = share;
	drain->roster.meters = &budget->meters;
	drain_add_source(drain, &budget->source);
	return budget;
}
