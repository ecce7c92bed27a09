/* The drainer's life: start the program, drain until all that it made has ended, finish the file.
 */
#include "user/capture/drainer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/capture/drain.h"
#include "user/capture/facts.h"
#include "user/capture/kernel/kernel.h"
#include "user/capture/procfs.h"
#include "user/capture/target.h"
#include "user/capture/tuning.h"
#include "user/capture/uprobe/engine.h"
#include "user/capture/uprobe/fill_in.h"

#define TIME_UNIT_NS 10

/* SIGTERM often goes to the whole group, and then the program's last calls are worth a moment. */
#define TERM_GRACE_NS (200 * NS_PER_MS)
#define OUTLIVED_NOTE_NS (2 * NS_PER_SECOND)

struct drainer {
	const struct record_options *options;
	struct trace_writer *writer; /* NULL once the file is finished */
	struct catalog *catalog;
	struct drain drain;
	struct server server;
	struct keeper keeper;
	struct uprobe_engine *uprobes; /* NULL without, and once the file is finished */
	int channel;
	int signals;

	pid_t program; /* 0 once it has ended */
	pid_t attached; /* the process that is recorded instead, until it ends */
	bool has_children; /* or any that was attached to */
	int64_t clock_offset_ns;
	uint64_t started_ns;
	uint64_t note_ns; /* when to say that children have outlived it; 0 for never */
	uint64_t end_ns; /* when --duration ends the recording; 0 for never */
	uint64_t stop_ns; /* when to stop early; 0 for never */
	const char *stop_reason;
};

void notice_send(int channel, enum notice_kind kind, int value, pid_t sender)
{
	struct notice notice = { kind, value, sender };

	send(channel, &notice, sizeof(notice), MSG_NOSIGNAL);
}

/* All of weft's own are closed on exec. */
static void close_inherited(void)
{
	DIR *list = opendir("/proc/self/fd");
	const struct dirent *entry;

	if (!list)
		return;
	while ((entry = readdir(list))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
			close(fd);
	}
	closedir(list);
}

void give_up_standard_streams(void)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	close_inherited();
	if (nothing < 0)
		return;
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	close(nothing);
}

static void __attribute__((noreturn))
give_up(struct drainer *drainer, struct destination *destination, int status)
{
	if (drainer->program > 0)
		kill(drainer->program, SIGKILL); /* it still waits for its first plan */
	destination_discard(destination);
	keeper_dismiss(&drainer->keeper, status);
	notice_send(drainer->channel, NOTICE_EXITED, status, 0);
	_exit(0);
}

static void open_trace(struct drainer *drainer, struct destination *destination,
		       struct module_cache *modules)
{
	const struct record_options *options = drainer->options;
	struct trace_writer_options limits = { TIME_UNIT_NS, options->max_bytes,
					       tuning_clock_offset_ns(options) };
	struct filter *filter = filter_create(options->filter);

	drainer->clock_offset_ns = limits.time_offset_ns;
	drainer->writer = trace_writer_create(destination->fd, &limits);
	if (!drainer->writer) {
		say("cannot write %s: %s", destination->path ?: "the trace", strerror(errno));
		give_up(drainer, destination, 1);
	}
	drainer->catalog = catalog_create(options, modules, drainer->writer, filter);
	drainer->server.catalog = drainer->catalog;
	drain_connect(&drainer->drain, drainer->catalog, drainer->writer, filter);
	for (int number = 1; number <= SIGNAL_LIMIT; number++)
		if (options->filter->signals[number])
			drainer->drain.pool.header->signals |= UINT64_C(1) << (number - 1);
	crew_limit(drainer->drain.crew, options->thread_limit);
	drainer->drain.verbose = options->verbose;
}

static void __attribute__((noreturn))
refuse(struct drainer *drainer, struct destination *destination, const struct target *target,
       const char *obstacle)
{
	target_refuse(target, obstacle);
	give_up(drainer, destination, 1);
}

static void prepare_engine(struct drainer *drainer, struct destination *destination,
			   const struct target *target)
{
	const char *obstacle;

	if (!target->by_uprobes && drainer->options->plan.probes_unpatched)
		drainer->server.fill_in = fill_in_create(&drainer->drain, drainer->options);
	if (!target->by_uprobes)
		return;
	drainer->uprobes = uprobe_engine_create(&drainer->drain, drainer->options);
	obstacle = uprobe_engine_load(drainer->uprobes);
	if (obstacle)
		refuse(drainer, destination, target, obstacle);
}

static void launch(struct drainer *drainer, struct destination *destination,
		   const struct target *target, const struct inheritance *inheritance)
{
	char *const *arguments = drainer->options->program;
	struct launch launch = { &drainer->server, drainer->uprobes, inheritance, NULL };

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	drainer->server.keeper = drainer->keeper.pid;
	drainer->program = launch_program(target->path, arguments, &launch);
	if (launch.obstacle)
		refuse(drainer, destination, target, launch.obstacle);
	if (drainer->program < 0)
		give_up(drainer, destination, target_cannot_run(*arguments, -drainer->program));
}

static void start(struct drainer *drainer, struct destination *destination,
		  const struct inheritance *inheritance)
{
	const struct record_options *options = drainer->options;
	struct module_cache *modules = module_cache_create(options->symbol_folder);
	struct target target;
	int error = target_find(&target, options, modules);
	struct kernel_watch *kernel;
	const char *obstacle;

	if (error)
		give_up(drainer, destination, error);
	if (!tuning_before_launch(options))
		give_up(drainer, destination, 1);
	error = drain_create(&drainer->drain);
	if (error)
		say("cannot make memory to share with the program: %s", strerror(-error));
	drainer->server.socket = -1;
	if (error || (!target.by_uprobes && !server_open(&drainer->server, drainer->drain.pool.fd)))
		give_up(drainer, destination, 1);
	open_trace(drainer, destination, modules);
	prepare_engine(drainer, destination, &target);
	kernel = kernel_prepare(&drainer->drain, options);
	if (!kernel)
		give_up(drainer, destination, 1);

	drainer->started_ns = monotonic_ns();
	drainer->attached = target.pid;
	if (!target.pid)
		launch(drainer, destination, &target, inheritance);
	else if ((obstacle = uprobe_engine_attach(drainer->uprobes, target.pid)))
		refuse(drainer, destination, &target, obstacle);
	facts_at_start(drainer->writer, options, target.path, target.module);
	if (!kernel_follow(kernel, target.pid ?: drainer->program, !target.by_uprobes) ||
	    !destination_commit(destination))
		give_up(drainer, destination, 1);
	drainer->has_children = true;
	tuning_after_launch(options);
	if (options->duration_ns)
		drainer->end_ns = monotonic_ns() + options->duration_ns;
	notice_send(drainer->channel, NOTICE_STARTED, drainer->program, 0);
	if (target.pid)
		say("attached to %d, %s, with probes on %zu of its functions%s", target.pid,
		    target.path, uprobe_engine_function_count(drainer->uprobes),
		    options->duration_ns ? "" : "; Ctrl-C ends the recording");
	else if (options->verbose)
		say("recording %s, pid %d, by %s", target.path, drainer->program,
		    target.by_uprobes			 ? "uprobes" :
		    drainer->drain.round.span.vdso_clock ? "the kernel's clock" :
							   "the CPU's clock");
	free(target.path);
	free(target.name);
}

static void stop_at(struct drainer *drainer, uint64_t time_ns, const char *reason)
{
	if (drainer->stop_ns && drainer->stop_ns <= time_ns)
		return;
	drainer->stop_ns = time_ns;
	drainer->stop_reason = reason;
}

static void on_program_ended(struct drainer *drainer, int status, const struct rusage *usage)
{
	uint64_t now_ns = monotonic_ns();

	drainer->program = 0;
	drainer->note_ns = now_ns + OUTLIVED_NOTE_NS;
	if (drainer->writer)
		facts_at_exit(drainer->writer, status, now_ns - drainer->started_ns, usage);
	if (drainer->options->print_times)
		tuning_print_times(now_ns - drainer->started_ns, usage);
	notice_send(drainer->channel, NOTICE_EXITED, launch_exit_status(status), 0);
}

static void reap(struct drainer *drainer)
{
	struct rusage usage;
	int status;
	pid_t pid;

	while ((pid = wait4(-1, &status, WNOHANG | WUNTRACED | __WALL, &usage)) > 0) {
		if (WIFSTOPPED(status)) {
			int number = uprobe_engine_take_stop(drainer->uprobes, pid, status);

			if (number && pid == drainer->program)
				notice_send(drainer->channel, NOTICE_STOPPED, number, 0);
			continue;
		}
		if (drainer->writer)
			roster_process_ended(&drainer->drain.roster, pid, status, monotonic_ns());
		if (pid == drainer->program)
			on_program_ended(drainer, status, &usage);
	}
	drainer->has_children = pid == 0;
}

static void switch_by_signal(struct drainer *drainer, int number)
{
	if (!drainer->writer)
		return;
	drain_round(&drainer->drain);
	filter_signal(drainer->drain.round.filter, number, drainer->drain.round.span.end_ns);
}

/* A program that signals its own group, or its parent, does not mean the recorder. */
static void on_signal(struct drainer *drainer, int number, pid_t sender)
{
	bool is_interrupt = number == SIGINT || number == SIGHUP;

	if (number == SIGCHLD && !drainer->options->pid)
		reap(drainer);
	else if (drainer->options->filter->signals[number])
		switch_by_signal(drainer, number);
	else if (drainer->options->pid && (is_interrupt || number == SIGTERM))
		drainer->end_ns = monotonic_ns();
	else if (number == SIGTERM && !procfs_is_descendant(sender))
		stop_at(drainer, monotonic_ns() + TERM_GRACE_NS, "on SIGTERM");
	else if (is_interrupt && !drainer->program)
		stop_at(drainer, monotonic_ns() + TERM_GRACE_NS, "on an interrupt");
}

static void await_news(struct drainer *drainer, uint64_t pause_ns)
{
	struct timespec pause = { (time_t)(pause_ns / NS_PER_SECOND),
				  (long)(pause_ns % NS_PER_SECOND) };
	struct pollfd sources[] = { { .fd = drainer->server.socket, .events = POLLIN },
				    { .fd = drainer->signals, .events = POLLIN },
				    { .fd = drainer->channel, .events = POLLIN } };
	struct signalfd_siginfo signal;
	struct notice notice;

	if (ppoll(sources, COUNT_OF(sources), &pause, NULL) <= 0)
		return;
	if (sources[0].revents)
		server_accept(&drainer->server);
	if (sources[1].revents && read(drainer->signals, &signal, sizeof(signal)) > 0)
		on_signal(drainer, (int)signal.ssi_signo, (pid_t)signal.ssi_pid);
	if (!sources[2].revents)
		return;
	if (recv(drainer->channel, &notice, sizeof(notice), 0) == sizeof(notice))
		on_signal(drainer, notice.value, notice.sender);
	else
		stop_at(drainer, monotonic_ns(), "when weft was killed");
}

static void tell_write_error(const struct drainer *drainer, int error)
{
	const char *outcome = drainer->has_children ? "; the program runs on untraced" : "";

	if (error == -EFBIG && drainer->options->max_bytes)
		say("recording stopped at --max-size%s", outcome);
	else if (error == -ENOSPC)
		say("recording stopped, as the disk is nearly full%s", outcome);
	else if (error)
		say("recording stopped, as the trace cannot be written: %s%s", strerror(-error),
		    outcome);
}

static void finish_trace(struct drainer *drainer)
{
	if (drainer->has_children && drainer->stop_reason)
		catalog_add_gap(drainer->catalog,
				"recording stopped %s, with processes still running",
				drainer->stop_reason);
	drain_finish(&drainer->drain, drainer->has_children ? TASK_RUNNING : TASK_ENDED);
	drainer->uprobes = NULL;
	close(drainer->server.socket);
	drainer->server.socket = -1;
	if (!drainer->drain.roster.task_count && !drainer->has_children)
		catalog_add_gap(drainer->catalog,
				"the program ended before libweft.so could enter it");
	tuning_check_clock(drainer->options, drainer->clock_offset_ns, drainer->catalog);
	catalog_close(drainer->catalog);
	tell_write_error(drainer, trace_writer_finish(drainer->writer));
	drainer->writer = NULL;
	notice_send(drainer->channel, NOTICE_FINISHED, 0, 0);
}

static bool should_go_on(const struct drainer *drainer)
{
	return drainer->has_children && (!drainer->stop_ns || monotonic_ns() < drainer->stop_ns);
}

static bool should_record(const struct drainer *drainer)
{
	return should_go_on(drainer) && (!drainer->end_ns || monotonic_ns() < drainer->end_ns) &&
	       !trace_writer_error(drainer->writer) &&
	       filter_finish_ns(drainer->drain.round.filter) == UINT64_MAX;
}

/* Attached processes are no children, so only the engine knows when they end. */
static void watch_attached(struct drainer *drainer)
{
	drainer->has_children = uprobe_engine_follows_any(drainer->uprobes);
	if (drainer->attached && !uprobe_engine_follows(drainer->uprobes, drainer->attached)) {
		drainer->attached = 0;
		drainer->note_ns = monotonic_ns() + OUTLIVED_NOTE_NS;
	}
}

/* Nor are those of --keep-pid. One that is in the midst of an exec still has its lane. */
static void watch_keeper(struct drainer *drainer)
{
	if (drainer->program && !keeper_is_alive(&drainer->keeper)) {
		roster_process_ended(&drainer->drain.roster, drainer->program, -1, monotonic_ns());
		drainer->program = 0;
		notice_send(drainer->channel, NOTICE_EXITED, 0, 0);
	}
	drainer->has_children = drainer->program || keeper_pool_is_lent(drainer->drain.pool.fd) ||
				drainer->drain.roster.lanes.count;
}

void drainer_main(const struct record_options *options, struct destination *destination,
		  const struct inheritance *inheritance, int channel)
{
	static struct drainer drainer;
	sigset_t watched;

	drainer = (struct drainer){ .options = options,
				    .keeper = inheritance->keeper,
				    .channel = channel };
	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	sigaddset(&watched, SIGTERM);
	drainer.signals = signalfd(-1, &watched, SFD_CLOEXEC);
	start(&drainer, destination, inheritance);
	setsid();
	give_up_standard_streams();

	while (should_record(&drainer)) {
		await_news(&drainer, drain_round(&drainer.drain));
		if (options->pid)
			watch_attached(&drainer);
		if (options->keep_pid)
			watch_keeper(&drainer);
		if (drainer.note_ns && drainer.has_children && monotonic_ns() > drainer.note_ns) {
			say("the program has ended; recording what it left running, until Ctrl-C");
			drainer.note_ns = 0;
		}
	}
	finish_trace(&drainer);
	if (options->pid || options->keep_pid)
		notice_send(channel, NOTICE_EXITED, 0, 0);
	reap(&drainer); /* a thread may be held */
	while (should_go_on(&drainer) && drainer.program)
		await_news(&drainer, TERM_GRACE_NS);
	_exit(0);
}
