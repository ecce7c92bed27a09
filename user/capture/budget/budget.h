/*
 * --budget: keeps an account of what tracing costs each process, and has the engine drop the
 * hottest, shortest functions of one that overdraws it. It runs on the draining thread, and the
 * drain owns it.
 */
#pragma once

#include "user/capture/drain.h"

struct budget;

#define DROP_IS_MOOT ""

/* What an engine does for the budget. */
struct dropper {
	/* What a call costs. NULL if the engine charges by itself. */
	double (*call_cost_ns)(struct dropper *dropper);
	bool (*can_drop)(struct dropper *dropper, uint32_t site);

	/* At least in the process @pid. Returns NULL, why it could not, or DROP_IS_MOOT if none of
	 * them is there. */
	const char *(*drop)(struct dropper *dropper, uint32_t pid, const uint32_t *sites,
			    size_t count);

	/* Whether dropped functions still cost something. May be NULL. */
	bool (*is_at_work)(struct dropper *dropper);
};

/* @share is of a process's time, between 0 and 1. */
struct budget *budget_create(struct drain *drain, double share, struct dropper *dropper);

/* @function may be NO_FUNCTION, for what no drop can save. */
void budget_charge(struct budget *budget, uint32_t pid, uint32_t function, double cost_ns);

/* It cannot be kept in the process @pid. Says so, once. */
void budget_give_up(struct budget *budget, uint32_t pid, const char *obstacle);

/* From now on, a budget that cannot be kept ends the recording. */
void budget_insist(struct budget *budget);

/* Whether that has happened. @budget may be NULL. */
bool budget_ends_recording(const struct budget *budget);
