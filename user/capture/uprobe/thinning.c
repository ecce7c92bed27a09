/*
 * The uprobe engine's side of --budget. A dropped function makes no more entries at once. Its open
 * calls then get a moment to end, and after that each module gets new links without its probes.
 */
#include "user/base/clock.h"
#include "user/capture/budget/budget.h"
#include "user/capture/budget/open_calls.h"
#include "user/capture/uprobe/state.h"

#define OPEN_CALLS_WAIT_NS (30 * NS_PER_MS)

struct thinning {
	struct dropper dropper;
	struct uprobe_engine *engine;
	struct budget *budget;
	struct probe_prices prices;
	function_set dropped;
	uint64_t dropped_ns; /* 0 unless links are still to be replaced */
	bool has_seen_old_probe;
	bool has_told_early_ends;
};

static bool can_drop(struct dropper *dropper __attribute__((unused)),
		     uint32_t site __attribute__((unused)))
{
	return true;
}

/* Processes share plans, so it holds for all of them. */
static const char *drop(struct dropper *dropper, uint32_t pid __attribute__((unused)),
			const uint32_t *sites, size_t count)
{
	struct thinning *thinning = (struct thinning *)dropper;
	struct catalog *catalog = thinning->engine->catalog;
	struct module_cache *cache;

	planner_drop_probes(catalog_lock(catalog, &cache), sites, count);
	catalog_unlock(catalog);
	for (size_t at = 0; at < count; at++)
		function_set_add(&thinning->dropped, catalog_function(catalog, sites[at]));
	thinning->dropped_ns = monotonic_ns();
	return NULL;
}

static bool is_at_work(struct dropper *dropper)
{
	struct thinning *thinning = (struct thinning *)dropper;
	bool is_so = thinning->dropped_ns || thinning->has_seen_old_probe;

	thinning->has_seen_old_probe = false;
	return is_so;
}

void thinning_poll(struct thinning *thinning)
{
	struct uprobe_engine *engine = thinning->engine;
	uint64_t paired_ns = engine->roster->round->span.start_ns;
	struct followed_process *process, *next;

	if (!thinning->dropped_ns || paired_ns < thinning->dropped_ns)
		return;
	if (open_calls_doubt(engine->roster, &thinning->dropped) &&
	    paired_ns < thinning->dropped_ns + OPEN_CALLS_WAIT_NS)
		return;
	HASH_ITER(hh, engine->processes, process, next)
		modules_relink(engine, process);
	thinning->dropped_ns = 0;
	thinning->has_seen_old_probe = true;
}

void thinning_give_up(struct thinning *thinning, uint32_t pid, const char *obstacle)
{
	budget_give_up(thinning->budget, pid, obstacle);
}

bool thinning_ends_recording(const struct thinning *thinning)
{
	return thinning && budget_ends_recording(thinning->budget);
}

void thinning_note_early_end(struct thinning *thinning)
{
	if (!thinning->has_told_early_ends)
		catalog_add_gap(
			thinning->engine->catalog,
			"some calls that end by jumping to a dropped function are timed only "
			"up to that jump");
	thinning->has_told_early_ends = true;
}

void thinning_charge(struct thinning *thinning, const struct binding *binding,
		     const struct uprobe_hit *hit)
{
	const struct uprobe_plan *plan = binding->plan;
	const struct uprobe_step *step =
		&plan->steps.items[hit->cookie.probe - binding->first_probe];
	const struct uprobe_step *last = &plan->steps.items[plan->steps.count - 1];
	bool is_return = hit->record.kind == RECORD_RETURN;

	thinning->has_seen_old_probe |= binding->has_successor;
	if (binding->has_successor)
		return;
	while (step < last && step[1].address == step->address &&
	       (is_return ? !step->has_return_probe : !uprobe_step_is_needed(step)))
		step++;
	/* The hits that were lost cost as much, and these are like them. */
	budget_charge(thinning->budget, binding->process->pid,
		      catalog_function(thinning->engine->catalog, step->payer),
		      hit->record.lost * thinning->prices.emulated_ns +
			      (is_return	? thinning->prices.return_ns :
			       step->is_stepped ? thinning->prices.stepped_ns :
						  thinning->prices.emulated_ns));
}

struct budget *uprobe_engine_keep_budget(struct uprobe_engine *engine, struct drain *drain,
					 double share)
{
	struct thinning *thinning = must_calloc(1, sizeof(*thinning));

	thinning->dropper = (struct dropper){ NULL, can_drop, drop, is_at_work };
	thinning->engine = engine;
	thinning->prices = prices_measure(engine);
	thinning->budget = budget_create(drain, share, &thinning->dropper);
	engine->thinning = thinning;
	if (engine->options->verbose)
		say("a uprobe costs %.0f ns, %.0f ns where it is stepped, and a uretprobe %.0f ns",
		    thinning->prices.emulated_ns, thinning->prices.stepped_ns,
		    thinning->prices.return_ns);
	return thinning->budget;
}
