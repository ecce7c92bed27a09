/* The drainer's course: set up, drain until the targets have ended, finish the file. */
#include "user/capture/drainer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/capture/allocations.h"
#include "user/capture/control/listener.h"
#include "user/capture/facts.h"
#include "user/capture/kernel/kernel.h"
#include "user/capture/life.h"
#include "user/capture/procfs.h"
#include "user/capture/snapshots.h"
#include "user/capture/tuning.h"
#include "user/capture/uprobe/engine.h"
#include "user/capture/uprobe/fill_in.h"

#define TIME_UNIT_NS 10

/* SIGTERM often goes to the whole group, and then the program's last calls are worth a moment. */
#define TERM_GRACE_NS (200 * NS_PER_MS)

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

void drainer_give_up(struct drainer *drainer, int status)
{
	if (drainer->program > 0)
		kill(drainer->program, SIGKILL); /* it still waits for its first plan */
	if (drainer->life && drainer->life->leave)
		drainer->life->leave(drainer);
	destination_discard(drainer->destination);
	if (!drainer->options->preloaded_library)
		keeper_dismiss(&drainer->keeper, status);
	notice_send(drainer->channel, NOTICE_EXITED, status, 0);
	_exit(0);
}

static void open_trace(struct drainer *drainer, struct module_cache *modules)
{
	const struct destination *destination = drainer->destination;
	const struct record_options *options = drainer->options;
	struct trace_writer_options limits = {
		TIME_UNIT_NS, options->max_bytes, tuning_clock_offset_ns(options),
		options->flight_bytes, .window.end_ns = destination->spool.path ? UINT64_MAX : 0
	};
	struct filter *filter = filter_create(options->filter);

	drainer->clock_offset_ns = limits.time_offset_ns;
	drainer->writer = trace_writer_create(destination->fd, &limits);
	if (!drainer->writer) {
		say("cannot write %s: %s", destination->path ?: "the trace", strerror(errno));
		drainer_give_up(drainer, 1);
	}
	drainer->catalog = catalog_create(options, modules, drainer->writer, filter);
	drainer->server.catalog = drainer->catalog;
	drainer->drain.round.follows_memory = options->plan.memory;
	if (options->plan.memory)
		allocations_declare(drainer->catalog);
	drain_connect(&drainer->drain, drainer->catalog, drainer->writer, filter);
	if (options->flight_bytes)
		snapshots_create(&drainer->drain.roster, drainer->destination);
	for (int number = 1; number <= SIGNAL_LIMIT; number++)
		if (options->filter->signals[number])
			drainer->drain.pool.header->signals |= UINT64_C(1) << (number - 1);
	crew_limit(drainer->drain.crew, options->thread_limit);
	drainer->drain.verbose = options->verbose;
}

void drainer_refuse(struct drainer *drainer, const struct target *target, const char *obstacle)
{
	target_refuse(target, obstacle);
	drainer_give_up(drainer, 1);
}

static void prepare_engine(struct drainer *drainer, const struct target *target)
{
	const char *obstacle;

	if (drainer->options->sample_hz)
		return;
	if (!target->by_uprobes && drainer->options->plan.probes_unpatched)
		drainer->server.fill_in = fill_in_create(&drainer->drain, drainer->options);
	if (!target->by_uprobes)
		return;
	drainer->uprobes = uprobe_engine_create(&drainer->drain, drainer->options);
	obstacle = uprobe_engine_load(drainer->uprobes);
	if (obstacle)
		drainer_refuse(drainer, target, obstacle);
}

static void prepare_budget(struct drainer *drainer)
{
	double share = drainer->options->budget;

	if (share > 0 && drainer->uprobes)
		drainer->budget =
			uprobe_engine_keep_budget(drainer->uprobes, &drainer->drain, share);
	else if (share > 0)
		drainer->budget = budget_create(
			&drainer->drain, share,
			silencer_create(&drainer->drain, drainer->life->undo, drainer));
	if (drainer->budget && drainer->options->pid)
		budget_insist(drainer->budget);
}

static const struct life *choose_life(const struct drainer *drainer, const struct target *target)
{
	if (drainer->options->sample_hz)
		return target->pid ? &sampled_attached_life : &sampled_child_life;
	if (target->pid)
		return target->by_uprobes ? &attached_life : &injected_life;
	if (drainer->options->preloaded_library)
		return &preloaded_life;
	return drainer->options->keep_pid ? &keeper_life : &child_life;
}

/* Ctrl-C on `ssh HOST weft record -d - -p PID` sends no signal: it only closes the pipe. */
static void watch_reader(struct drainer *drainer)
{
	const struct link *link = &drainer->destination->link;

	if (drainer->options->pid && !drainer->options->duration_ns && link->fd >= 0 &&
	    !link->answers)
		drainer->reader = fcntl(link->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static void on_reader_gone(struct drainer *drainer)
{
	say("nothing reads standard output any more, so the recording ends");
	drainer->end_ns = monotonic_ns();
	close(drainer->reader);
	drainer->reader = -1;
}

static void start(struct drainer *drainer)
{
	const struct record_options *options = drainer->options;
	struct module_cache *modules = module_cache_create(options->symbol_folder);
	struct target target;
	int error = target_find(&target, options, modules);
	struct kernel_watch *kernel;

	if (error)
		drainer_give_up(drainer, error);
	drainer->life = choose_life(drainer, &target);
	if (!tuning_before_launch(options))
		drainer_give_up(drainer, 1);
	error = drain_create(&drainer->drain);
	if (error)
		say("cannot make memory to share with the program: %s", strerror(-error));
	drainer->server.socket = drainer->server.farewells[0] = -1;
	if (options->preloaded_library)
		drainer->server.library_path = must_strdup(options->preloaded_library);
	if (error || (!target.by_uprobes && !options->sample_hz &&
		      !server_open(&drainer->server, drainer->drain.pool.fd)))
		drainer_give_up(drainer, 1);
	open_trace(drainer, modules);
	prepare_engine(drainer, &target);
	prepare_budget(drainer);
	kernel = kernel_prepare(&drainer->drain, options);
	if (!kernel)
		drainer_give_up(drainer, 1);

	drainer->started_ns = monotonic_ns();
	drainer->life->begin(drainer, &target);
	control_listen(&drainer->drain, options, target.pid ?: drainer->program);
	facts_at_start(drainer->writer, options, target.path, target.module);
	if (!options->sample_hz && !kernel_follow(kernel, target.pid ?: drainer->program,
						  !target.by_uprobes && !target.pid))
		drainer_give_up(drainer, 1);
	if (drainer->life->engage)
		drainer->life->engage(drainer, &target);
	watch_reader(drainer);
	if (!destination_commit(drainer->destination))
		drainer_give_up(drainer, 1);
	drainer->has_children = true;
	tuning_after_launch(options);
	if (options->duration_ns && !drainer->end_ns)
		drainer->end_ns = monotonic_ns() + options->duration_ns;
	notice_send(drainer->channel, NOTICE_STARTED, drainer->program, 0);
	drainer->life->announce(drainer, &target);
	if (target.pid && !options->duration_ns && !options->sample_hz)
		catalog_check_options(drainer->catalog);
	snapshots_announce(options, getppid());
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

	if (is_interrupt || number == SIGTERM)
		drainer->interrupted_ns = monotonic_ns();
	if (number == SIGCHLD && !drainer->options->pid)
		child_reap(drainer);
	else if (drainer->writer && (number == snapshots_signal(drainer->options) ||
				     drainer->options->filter->signals[number] == TRIGGER_SNAPSHOT))
		snapshots_demand(drainer->drain.round.snapshots, monotonic_ns(), "on a signal");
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
	const struct timespec pause = timespec_of(pause_ns);
	struct pollfd sources[] = { { .fd = drainer->server.socket, .events = POLLIN },
				    { .fd = drainer->signals, .events = POLLIN },
				    { .fd = drainer->channel, .events = POLLIN },
				    { .fd = drainer->server.farewells[0], .events = POLLIN },
				    { .fd = drainer->reader } };
	struct signalfd_siginfo signal;
	struct notice notice;

	if (ppoll(sources, COUNT_OF(sources), &pause, NULL) <= 0)
		return;
	if (sources[4].revents)
		on_reader_gone(drainer);
	if (sources[0].revents)
		server_accept(&drainer->server);
	if (sources[1].revents && read(drainer->signals, &signal, sizeof(signal)) > 0)
		on_signal(drainer, (int)signal.ssi_signo, (pid_t)signal.ssi_pid);
	if (!sources[2].revents)
		return;
	if (recv(drainer->channel, &notice, sizeof(notice), 0) == sizeof(notice)) {
		on_signal(drainer, notice.value, notice.sender);
	} else {
		stop_at(drainer, monotonic_ns(), "when weft was killed");
		drainer->channel = -1;
	}
}

bool drainer_nap(void *context, uint64_t pause_ns)
{
	struct drainer *drainer = context;
	const uint64_t until_round_ns = drain_round(&drainer->drain);

	await_news(drainer, MIN(pause_ns, until_round_ns));
	return !drainer->end_ns && !drainer->stop_ns && !budget_ends_recording(drainer->budget);
}

static void tell_write_error(const struct drainer *drainer, int error)
{
	const char *outcome = drainer->has_children ? "; the program runs on untraced" : "";

	if (error == -EFBIG && drainer->options->max_bytes)
		say("recording stopped at --max-size%s", outcome);
	else if (error == -ENOSPC)
		say("recording stopped, as the disk is nearly full%s", outcome);
	else if (error == -EOVERFLOW)
		say("recording stopped, as a trace holds at most 16 million functions and as many "
		    "threads%s",
		    outcome);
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
	if (drainer->life->leave)
		drainer->life->leave(drainer);
	drainer->uprobes = NULL;
	drainer->sampler = NULL;
	close(drainer->server.socket);
	drainer->server.socket = -1;
	if (drainer->options->pid && !drainer->options->sample_hz &&
	    !catalog_has_calls(drainer->catalog))
		say("no traced function was called while weft was attached");
	if (!drainer->drain.roster.task_count && !drainer->has_children &&
	    !drainer->options->sample_hz)
		catalog_add_gap(drainer->catalog,
				"the program ended before libweft.so could enter it");
	tuning_check_clock(drainer->options, drainer->clock_offset_ns, drainer->catalog);
	catalog_close(drainer->catalog);
	snapshots_finish(drainer->drain.round.snapshots);
	tell_write_error(drainer, trace_writer_finish(drainer->writer));
	drainer->writer = NULL;
	notice_send(drainer->channel, NOTICE_FINISHED, 0, 0);
}

/* The interrupt that has ended the program may still be on its way, and is not meant for this. */
static void finish_sending(struct drainer *drainer)
{
	struct courier *courier = drainer->destination->courier;
	uint64_t heed_ns = monotonic_ns() + TERM_GRACE_NS;

	if (!courier)
		return;
	courier_hurry(courier);
	while (courier_is_busy(courier)) {
		await_news(drainer, NS_PER_MS);
		if (drainer->interrupted_ns > heed_ns)
			courier_give_up(courier);
	}
	courier_finish(courier);
}

static bool should_go_on(const struct drainer *drainer)
{
	return drainer->has_children && (!drainer->stop_ns || monotonic_ns() < drainer->stop_ns);
}

static bool should_record(const struct drainer *drainer)
{
	return should_go_on(drainer) && (!drainer->end_ns || monotonic_ns() < drainer->end_ns) &&
	       !trace_writer_error(drainer->writer) && !budget_ends_recording(drainer->budget) &&
	       filter_finish_ns(drainer->drain.round.filter) == UINT64_MAX;
}

void drainer_main(const struct record_options *options, struct destination *destination,
		  const struct inheritance *inheritance, int channel)
{
	static struct drainer drainer;
	sigset_t watched;

	drainer = (struct drainer){ .options = options,
				    .inheritance = inheritance,
				    .destination = destination,
				    .keeper = inheritance->keeper,
				    .channel = channel,
				    .reader = -1 };
	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	sigaddset(&watched, SIGTERM);
	drainer.signals = signalfd(-1, &watched, SFD_CLOEXEC);
	start(&drainer);
	setsid();
	give_up_standard_streams();

	while (should_record(&drainer)) {
		await_news(&drainer, drain_round(&drainer.drain));
		if (drainer.life->watch)
			drainer.life->watch(&drainer);
		if (drainer.note_ns && drainer.has_children && monotonic_ns() > drainer.note_ns) {
			say("the program has ended; recording what it left running, until Ctrl-C");
			drainer.note_ns = 0;
		}
	}
	finish_trace(&drainer);
	if (drainer.life->watch)
		notice_send(channel, NOTICE_EXITED, 0, 0);
	child_reap(&drainer); /* a thread may be held */
	finish_sending(&drainer);
	while (should_go_on(&drainer) && drainer.program)
		await_news(&drainer, TERM_GRACE_NS);
	_exit(0);
}
