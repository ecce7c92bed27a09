/* Finds a process's trampolines, and throws their switches through /proc/PID/mem. */
#include "user/capture/budget/silencer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "user/capture/mappings.h"
#include "user/capture/procfs.h"

/* Until a target has measured it. */
#define USUAL_CALL_COST_NS 20

/* Most of it goes into pairing and compressing, on a CPU that the target may want. */
#define RECORDER_COST_NS 7

struct silencer {
	struct dropper dropper;
	struct drain *drain;
	undo_fn *undo;
	void *context;
};

static double call_cost_ns(struct dropper *dropper)
{
	const struct drain *drain = ((struct silencer *)dropper)->drain;

	return (drain->call_cost_ns > 0 ? drain->call_cost_ns : USUAL_CALL_COST_NS) +
	       RECORDER_COST_NS;
}

static struct site site_of(struct catalog *catalog, uint32_t id)
{
	struct module_cache *cache;
	struct site site = { 0 };

	planner_site(catalog_lock(catalog, &cache), id, &site);
	catalog_unlock(catalog);
	return site;
}

static bool can_drop(struct dropper *dropper, uint32_t site)
{
	return site_of(((struct silencer *)dropper)->drain->catalog, site).switches;
}

/* The hooks hold the site's id and their distance from the code's start, so chance is ruled out. */
static bool is_at(int memory, uint64_t code, const struct hook_switch *hook)
{
	uint8_t found[sizeof(hook->bytes)];

	if (pread(memory, found, hook->size, (off_t)(code + hook->offset)) != hook->size)
		return false;
	if (found[hook->lever] == hook->thrown)
		found[hook->lever] = hook->bytes[hook->lever];
	return !memcmp(found, hook->bytes, hook->size);
}

struct process_code {
	int memory;
	mapping_list regions; /* of no file; the kernel joins those that touch */
	ARRAY(uint64_t) found; /* where the code of some plan starts */
	ARRAY(uint32_t) absent; /* the plans that it has been searched for in vain */
	detour_list detours; /* to the switches that have been thrown */
};

/* Returns 0 or an errno. The target does not reuse a library's trampolines while it is told so. */
static int throw_switch(struct pool_header *pool, struct process_code *process, uint64_t code,
			const struct hook_switch *hook)
{
	const off_t lever = (off_t)(code + hook->offset + hook->lever);
	int error = ENOENT;

	__atomic_store_n(&pool->writes_code, 1, __ATOMIC_SEQ_CST);
	if (is_at(process->memory, code, hook))
		error = pwrite(process->memory, &hook->thrown, 1, lever) == 1 ? 0 : errno;
	__atomic_store_n(&pool->writes_code, 0, __ATOMIC_SEQ_CST);
	array_for_each(detour, &hook->detours)
		if (!error)
			array_push(&process->detours, (struct placed_detour){ code, *detour });
	return error;
}

static int search_and_throw(struct pool_header *pool, struct process_code *process,
			    const struct hook_switch *hook)
{
	uint64_t page_bytes = (uint64_t)getpagesize();
	int error = ENOENT;

	array_for_each(plan, &process->absent)
		if (*plan == hook->plan)
			return error;
	array_for_each(code, &process->found)
		if (is_at(process->memory, *code, hook))
			error = throw_switch(pool, process, *code, hook);
	if (error != ENOENT)
		return error;
	array_for_each(region, &process->regions) {
		for (uint64_t code = region->start; code + hook->offset < region->end;
		     code += page_bytes) {
			if (!is_at(process->memory, code, hook))
				continue;
			array_push(&process->found, code);
			error = throw_switch(pool, process, code, hook);
		}
	}
	if (error == ENOENT)
		array_push(&process->absent, hook->plan);
	return error;
}

static bool has_foreign_ids(const struct roster *roster, uint32_t pid)
{
	array_for_each(lane, &roster->lanes)
		if ((*lane)->start.pid == pid && (*lane)->start.flags & LANE_FOREIGN_IDS)
			return true;
	return false;
}

static const char *drop(struct dropper *dropper, uint32_t pid, const uint32_t *sites, size_t count)
{
	const struct silencer *silencer = (struct silencer *)dropper;
	struct drain *drain = silencer->drain;
	struct process_code process = { .memory = procfs_open((pid_t)pid, "mem", O_RDWR) };
	int error = process.memory < 0 ? errno : 0;
	bool any_thrown = false;

	if (!error)
		mappings_list_anonymous_code((pid_t)pid, &process.regions);
	for (size_t at = 0; at < count && !error; at++) {
		for (const struct hook_switch *hook = site_of(drain->catalog, sites[at]).switches;
		     hook && !error; hook = hook->next) {
			error = search_and_throw(drain->pool.header, &process, hook);
			any_thrown |= !error;
			error = error == ENOENT ? 0 : error;
		}
	}
	if (process.memory >= 0)
		close(process.memory);
	if (silencer->undo && process.detours.count)
		silencer->undo(silencer->context, (pid_t)pid, &process.detours);
	array_free(&process.regions);
	array_free(&process.found);
	array_free(&process.absent);
	array_free(&process.detours);
	if (any_thrown)
		return NULL;
	if (has_foreign_ids(&drain->roster, pid))
		return "the recorder cannot find its code, as it is in another pid namespace";
	/* It may have ended, or made an exec; or only a child of its has that code. */
	return !error || error == ENOENT || error == ESRCH ?
		       DROP_IS_MOOT :
		       "the recorder may not write its memory; record as root";
}

struct dropper *silencer_create(struct drain *drain, undo_fn *undo, void *context)
{
	struct silencer *silencer = must_calloc(1, sizeof(*silencer));

	*silencer =
		(struct silencer){ { call_cost_ns, can_drop, drop, NULL }, drain, undo, context };
	return &silencer->dropper;
}
