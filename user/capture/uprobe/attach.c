/* Starts to follow processes that are already running. They are never stopped. */
#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/capture/procfs.h"
#include "user/capture/uprobe/state.h"

#define NOTABLE_NS (250 * NS_PER_MS)
#define LONG_NS (2 * NS_PER_SECOND)

struct attach {
	struct uprobe_engine *engine;
	nap_fn *nap;
	void *context;
	uint64_t tell_ns; /* when to say that it is still at work; 0 once it has */
	bool is_ended;
};

/* The engine's rounds bind its other modules. Returns the process, unless it ends meanwhile. */
static struct followed_process *await_probes(struct attach *attach, pid_t pid)
{
	struct followed_process *process;
	uint64_t first_ns = 0, now_ns = 0;

	while ((process = process_find(attach->engine, pid)) && process->has_more_files &&
	       !attach->is_ended) {
		if (!first_ns && process->has_probes)
			first_ns = monotonic_ns();
		attach->is_ended = !attach->nap(attach->context, 0);
		now_ns = monotonic_ns();
		if (attach->tell_ns && now_ns > attach->tell_ns) {
			say("still setting probes; fewer functions in -P would take less time, and "
			    "Ctrl-C ends the recording");
			attach->tell_ns = 0;
		}
	}
	if (first_ns && now_ns - first_ns > NOTABLE_NS)
		catalog_add_gap(
			attach->engine->catalog,
			"the modules of process %d got their probes one after another, over "
			"%.1f s: until then some of its calls are missing",
			pid, (double)(now_ns - first_ns) / NS_PER_SECOND);
	return process;
}

/* If it ends before the programs know of it, they will never say so. */
static bool follow(struct uprobe_engine *engine, pid_t pid)
{
	struct followed_process *process = process_add(engine, pid, procfs_id(pid, "PPid:"));

	engine_tell_following(engine, process);
	process->is_older = true;
	process->stale_tid = pid;
	thread_meet(engine, process, pid, 0, monotonic_ns());
	modules_refresh(engine, process);
	if (process->files.count)
		return true;
	process_remove(engine, process);
	return false;
}

const char *uprobe_engine_attach(struct uprobe_engine *engine, pid_t pid, nap_fn *nap,
				 void *context)
{
	struct attach attach = { engine, nap, context, .tell_ns = monotonic_ns() + LONG_NS };
	const struct followed_process *process;
	pid_list family = { 0 };

	if (!follow(engine, pid))
		return "it has ended";
	process = await_probes(&attach, pid);
	if (process && !process->has_probes && engine->failure)
		return engine->failure;
	if (process && !process->has_probes && thinning_ends_recording(engine->thinning))
		return FORKS_TOO_OFTEN;
	procfs_list_family(pid, &family);
	array_for_each(member, &family) {
		if (*member == pid || attach.is_ended)
			continue;
		/* It may be a child that has just been told of. */
		attach.is_ended = !nap(context, 0);
		if (!attach.is_ended && !process_find(engine, *member) && follow(engine, *member))
			await_probes(&attach, *member);
	}
	if (attach.is_ended)
		catalog_add_gap(engine->catalog, ENDED_WHILE_ATTACHING);
	array_free(&family);
	return NULL;
}
