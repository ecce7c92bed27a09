/* The life of a running process that libweft.so is brought into, with its workers and offspring. */
#include <fcntl.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/capture/inject/injector.h"
#include "user/capture/life.h"

struct injected {
	struct injector injector;
	struct injection first;
	int pidfd;
	pid_list entered;
};

static bool is_listed(const pid_list *list, pid_t pid)
{
	array_for_each(listed, list)
		if (*listed == pid)
			return true;
	return false;
}

static int open_pid_namespace(pid_t pid)
{
	int fd =
		procfs_is_in_other_namespace(pid, "pid") ? procfs_open(pid, "ns/pid", O_RDONLY) : 0;

	return fd < 0 ? 0 : fd;
}

static void begin(struct drainer *drainer, const struct target *target)
{
	struct injected *injected = must_calloc(1, sizeof(*injected));
	struct server *server = &drainer->server;
	const char *obstacle = "libweft.so is not of this build of weft";

	setsid(); /* so that it is still there to restore the code if its group is killed */
	drainer->drain.pool.header->is_attached = true;
	drainer->drain.pool.header->signals = 0; /* they are sent to weft */
	server->keeper = drainer->attached = target->pid;
	drainer->drain.roster.pid_namespace = open_pid_namespace(target->pid);
	server_move_to(server, target->pid);
	injected->injector =
		(struct injector){ .server = server, .nap = drainer_nap, .context = drainer };
	injected->pidfd = pidfd_open(target->pid, 0);
	if (library_open(&injected->injector.library, server->library_path, server->library_fd))
		obstacle = injection_prepare(&injected->injector, &injected->first, target->pid);
	if (obstacle)
		drainer_refuse(drainer, target, obstacle);
	drainer->injected = injected;
}

static bool maps_pool(const struct drainer *drainer, pid_t pid)
{
	mapping_list mappings = { 0 };
	struct stat pool;
	bool is_mapped = false;

	if (!fstat(drainer->drain.pool.fd, &pool) && !mappings_list_all(pid, &mappings))
		array_for_each(mapping, &mappings)
			is_mapped |= mapping->inode == pool.st_ino &&
				     mapping->device == mappings_device(pool.st_dev);
	array_free(&mappings);
	return is_mapped;
}

static void enter_worker(struct drainer *drainer, pid_t pid)
{
	struct injector *injector = &drainer->injected->injector;
	struct injection injection = { 0 };
	const char *obstacle = injection_prepare(injector, &injection, pid);

	obstacle = obstacle ?: injection_enter(injector, &injection);
	if (obstacle && !tracee_thread_has_ended(pid))
		catalog_add_gap(drainer->catalog, "process %d is not traced: %s", pid, obstacle);
	injection_free(&injection);
}

/* What a process forks once it is patched is traced by itself. */
static void engage(struct drainer *drainer, const struct target *target)
{
	struct injected *injected = drainer->injected;
	pid_list family = { 0 };
	const char *obstacle;
	bool goes_on;
	size_t count;

	array_push(&injected->entered, target->pid);
	obstacle = injection_enter(&injected->injector, &injected->first);
	if (obstacle)
		drainer_refuse(drainer, target, obstacle);
	injection_free(&injected->first);
	do {
		count = injected->entered.count;
		family.count = 0;
		goes_on = drainer_nap(drainer, 0);
		procfs_list_family(target->pid, &family);
		array_for_each(member, &family) {
			if (is_listed(&injected->entered, *member) || maps_pool(drainer, *member))
				continue;
			if (!goes_on) {
				catalog_add_gap(drainer->catalog, ENDED_WHILE_ATTACHING);
				break;
			}
			array_push(&injected->entered, *member);
			enter_worker(drainer, *member);
			goes_on = drainer_nap(drainer, 0);
		}
	} while (count < injected->entered.count);
	array_free(&family);
}

static void announce(const struct drainer *drainer, const struct target *target)
{
	say("attached to %d, %s, with %zu patches%s", target->pid, target->path,
	    drainer->injected->first.patch_count,
	    drainer->options->duration_ns ? "" : "; Ctrl-C ends the recording");
}

/* One that is in the midst of an exec has no pool, but still has its lane. */
static void watch(struct drainer *drainer)
{
	struct pollfd end = { .fd = drainer->injected->pidfd, .events = POLLIN };

	if (drainer->attached && poll(&end, 1, 0)) {
		roster_process_ended(&drainer->drain.roster, drainer->attached, -1, monotonic_ns());
		drainer->attached = 0;
		drainer->note_ns = monotonic_ns() + OUTLIVED_NOTE_NS;
	}
	drainer->has_children = drainer->attached || keeper_pool_is_lent(drainer->drain.pool.fd);
	array_for_each(lane, &drainer->drain.roster.lanes)
		drainer->has_children |= !((*lane)->start.flags & LANE_FOREIGN_IDS);
}

/* A daemon's parent says nothing, so they are known by the pool, among those younger than weft. */
static void list_offspring(const struct drainer *drainer, pid_list *processes)
{
	const int64_t own_ticks = procfs_stat(getpid(), getpid(), STAT_START_TICKS);
	pid_list all = { 0 };

	procfs_list_processes(&all);
	array_for_each(pid, &all)
		if (*pid != getpid() && !is_listed(processes, *pid) &&
		    procfs_stat(*pid, *pid, STAT_START_TICKS) >= own_ticks &&
		    maps_pool(drainer, *pid))
			array_push(processes, *pid);
	array_free(&all);
}

static void leave(struct drainer *drainer)
{
	struct injected *injected = drainer->injected;
	struct pool *pool = &drainer->drain.pool;
	size_t done = 0;

	if (!injected)
		return;
	pool_release(pool);
	server_accept(&drainer->server);
	shutdown(drainer->server.socket, SHUT_RDWR);
	while (done < injected->entered.count) {
		while (done < injected->entered.count)
			injector_leave_or_tell(&injected->injector,
					       injected->entered.items[done++]);
		list_offspring(drainer, &injected->entered);
	}
	/* The processes still map it, but it takes no memory. */
	fallocate(pool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, BLOCK_BYTES,
		  (off_t)pool->bytes);
	if (drainer->options->verbose)
		say("the longest pause was %.1f ms",
		    (double)injected->injector.longest_pause_ns / NS_PER_MS);
}

static void undo(void *drainer, pid_t pid, const detour_list *detours)
{
	injector_undo(&((struct drainer *)drainer)->injected->injector, pid, detours);
}

const struct life injected_life = {
	.begin = begin,
	.engage = engage,
	.announce = announce,
	.watch = watch,
	.leave = leave,
	.undo = undo,
};
