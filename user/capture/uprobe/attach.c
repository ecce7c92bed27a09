/* Starts to follow processes that are already running. They are never stopped. */
#include "user/base/clock.h"
#include "user/capture/procfs.h"
#include "user/capture/uprobe/state.h"

/* If it ends before the programs know of it, they will never say so. */
static const struct followed_process *follow(struct uprobe_engine *engine, pid_t pid)
{
	struct followed_process *process = process_add(engine, pid, procfs_id(pid, "PPid:"));

	engine_tell_following(engine, process);
	process->is_older = true;
	process->stale_tid = pid;
	thread_meet(engine, process, pid, 0, monotonic_ns());
	modules_refresh(engine, process);
	if (process->files.count)
		return process;
	process_remove(engine, process);
	return NULL;
}

const char *uprobe_engine_attach(struct uprobe_engine *engine, pid_t pid)
{
	const struct followed_process *process = follow(engine, pid);
	pid_list family = { 0 };

	if (!process)
		return "it has ended";
	if (!process->has_probes && engine->failure)
		return engine->failure;
	procfs_list_family(pid, &family);
	array_for_each(member, &family) {
		engine_read(engine); /* it may be a child that has just been told of */
		if (*member != pid && !process_find(engine, *member))
			follow(engine, *member);
	}
	array_free(&family);
	return NULL;
}
