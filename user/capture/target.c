/* Finds the program or the process, and chooses its engine. */
#include "user/capture/target.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "arch_remote.h"
#include "user/base/message.h"
#include "user/capture/bpf/loader.h"
#include "user/capture/counting.h"
#include "user/capture/launch.h"
#include "user/capture/procfs.h"
#include "user/capture/program.h"
#include "user/symbols/image.h"

int target_cannot_run(const char *name, int error)
{
	say("cannot run %s: %s", name, strerror(error));
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

static int refuse(const struct target *target, const char *obstacle)
{
	say("cannot %s: %s", target->name, obstacle);
	return 1;
}

void target_refuse(const struct target *target, const char *obstacle)
{
	if (target->inproc_obstacle)
		say("cannot %s: %s, so it takes uprobes; but %s", target->name,
		    target->inproc_obstacle, obstacle);
	else
		say("cannot %s%s: %s", target->name,
		    target->by_uprobes && !target->pid ? " by uprobes" : "", obstacle);
}

static int find_program(struct target *target, const struct record_options *options,
			struct module_cache *modules)
{
	const char *name = options->program[0];
	struct program_check check = { .obstacle = "it may be executed but not read" };
	int fd;

	target->name = must_format("%s %s", options->sample_hz ? "sample" : "trace", name);
	target->path = program_find_for_user(name);
	if (!target->path)
		return target_cannot_run(name, errno);
	fd = open(target->path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		check = program_check(modules, fd);
	target->module = check.module;
	if (options->sample_hz && (!check.module || image_is_native(module_image(check.module))))
		return 0;
	if (check.obstacle && (options->engine == ENGINE_INPROC || !check.module ||
			       !image_is_native(module_image(check.module))))
		return refuse(target, check.obstacle);
	if (check.obstacle && options->plan.memory) {
		say("cannot follow the memory of %s: %s, and --memory needs libweft.so in it", name,
		    check.obstacle);
		return 1;
	}
	target->by_uprobes = check.obstacle || options->engine == ENGINE_UPROBE;
	target->inproc_obstacle = options->engine == ENGINE_AUTO ? check.obstacle : NULL;
	return 0;
}

static int find_process(struct target *target, const struct record_options *options,
			struct module_cache *modules)
{
	const pid_t id = (pid_t)options->pid;
	char *link = must_format("/proc/%d/exe", id);
	int fd = open(link, O_RDONLY | O_CLOEXEC), error = errno;
	const char *obstacle;

	free(link);
	target->name = must_format("attach to %d", id);
	target->pid = procfs_id(id, "Tgid:");
	target->by_uprobes = !options->plan.for_running;
	target->module = module_cache_open(modules, fd);
	if (!target->pid)
		return refuse(target, "there is no such process");
	if (target->pid == getpid() || target->pid == getppid())
		return refuse(target, "that is weft itself");
	if (fd < 0 && options->engine == ENGINE_UPROBE && loader_missing())
		return refuse(target, loader_explain(-EPERM));
	if (fd < 0 && error == ENOENT)
		return refuse(target, "it is a kernel thread, or its first thread has ended");
	if (fd < 0)
		return refuse(target,
			      "it is another user's, so it needs CAP_SYS_PTRACE; run as root");
	if (!target->module || !image_is_native(module_image(target->module)))
		return refuse(target, "it is built for another architecture");
	target->path = must_strdup(module_path(target->module));
	obstacle = target->by_uprobes ? NULL : module_runtime_obstacle(target->module);
	if (obstacle && options->engine == ENGINE_INPROC)
		return refuse(target, must_format("%s; try --engine=uprobe", obstacle));
	if (ARCH_REPLAYS_CALLS && !obstacle && !target->by_uprobes &&
	    options->engine == ENGINE_AUTO)
		return refuse(target,
			      "uprobes need root, and on this architecture patching can cut a busy "
			      "thread's system call short; run as root, or accept that with "
			      "--engine=inproc");
	target->by_uprobes |= obstacle != NULL;
	target->inproc_obstacle = obstacle;
	return 0;
}

int target_find(struct target *target, const struct record_options *options,
		struct module_cache *modules)
{
	const char *obstacle;
	int status;

	*target = (struct target){ 0 };
	status = options->pid ? find_process(target, options, modules) :
				find_program(target, options, modules);
	obstacle = status ? NULL : counting_obstacle(options->filter, target->by_uprobes);
	return obstacle ? refuse(target, obstacle) : status;
}
