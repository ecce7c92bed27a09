/* Starts to follow processes that are already running. They are never stopped. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/capture/procfs.h"
#include "user/capture/uprobe/state.h"

static bool stat_program(pid_t pid, struct stat *about)
{
	char *path = must_format("/proc/%d/exe", pid);
	bool found = !stat(path, about);

	free(path);
	return found;
}

/* If it ends before the programs know of it, they will never say so. */
static void follow(struct uprobe_engine *engine, pid_t pid)
{
	struct followed_process *process = process_add(engine, pid, procfs_id(pid, "PPid:"));
	struct stat about;

	engine_tell_following(engine, process);
	if (!stat_program(pid, &about)) {
		process_remove(engine, process);
		return;
	}
	process->is_older = true;
	process->stale_tid = pid;
	modules_refresh(engine, process);
	thread_meet(engine, process, pid, 0, monotonic_ns());
}

/* A server's workers. A shell's other children, or init's, are not what the user means. */
static void follow_workers(struct uprobe_engine *engine, pid_t ancestor)
{
	DIR *processes = opendir("/proc");
	struct stat program, about;
	struct dirent *entry;

	if (!processes)
		return;
	while (stat_program(ancestor, &program) && (entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 0 || pid == getpid() || pid == getppid() || !stat_program(pid, &about) ||
		    about.st_dev != program.st_dev || about.st_ino != program.st_ino ||
		    !procfs_descends_from(pid, ancestor))
			continue;
		engine_read(engine);
		if (!process_find(engine, pid))
			follow(engine, pid);
	}
	closedir(processes);
}

const char *uprobe_engine_attach(struct uprobe_engine *engine, pid_t pid)
{
	const struct followed_process *process;

	follow(engine, pid);
	process = process_find(engine, pid);
	if (!process)
		return "it has ended";
	if (!process->has_probes && engine->failure)
		return engine->failure;
	follow_workers(engine, pid);
	return NULL;
}
