/* The front: it stands for the program towards the shell, while the drainer records. */
#include "user/capture/record.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/capture/drainer.h"
#include "user/capture/inject/injector.h"

struct front {
	int channel;
	pid_t program;
	bool exited;
	bool finished;
	struct record_result result;
};

void fill_closed_streams(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	if (fd >= 0)
		close(fd);
}

/* The shell watches the front, so that stops when job control has stopped the program. */
static void stop_as_well(int number)
{
	sigset_t one;

	if (number == SIGSTOP)
		return; /* whoever sent it will continue only the program */
	sigemptyset(&one);
	sigaddset(&one, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
}

/* Returns false when the drainer has gone. */
static bool take_notice(struct front *front, const struct record_options *options)
{
	struct notice notice;

	if (recv(front->channel, &notice, sizeof(notice), 0) != sizeof(notice))
		return false;
	if (notice.kind == NOTICE_STARTED) {
		front->program = notice.value;
		front->result.recorded = true;
		if (!options->replayed)
			give_up_standard_streams();
	} else if (notice.kind == NOTICE_STOPPED) {
		stop_as_well(notice.value);
	} else if (notice.kind == NOTICE_EXITED) {
		front->exited = true;
		front->result.exit_status = notice.value;
	} else {
		front->finished = true;
	}
	return true;
}

/* Signals from the terminal reach the program by themselves; it decides what they mean. */
static void follow_drainer(struct front *front, const struct record_options *options, int signals)
{
	struct pollfd sources[] = { { .fd = front->channel, .events = POLLIN },
				    { .fd = signals, .events = POLLIN } };
	struct signalfd_siginfo signal;

	while (poll(sources, COUNT_OF(sources), -1) >= 0 || errno == EINTR) {
		if (sources[0].revents && !take_notice(front, options))
			return;
		if (!sources[1].revents || read(signals, &signal, sizeof(signal)) <= 0)
			continue;
		front->result.interrupted |= signal.ssi_signo == SIGINT;
		if (signal.ssi_signo != SIGCHLD)
			notice_send(front->channel, NOTICE_SIGNAL, (int)signal.ssi_signo,
				    (pid_t)signal.ssi_pid);
	}
}

/* With the drainer dead, the program has become the front's own child. */
static void follow_program(struct front *front, int signals)
{
	struct signalfd_siginfo signal = { 0 };
	int status;
	pid_t pid;

	while (signal.ssi_signo != SIGTERM) {
		pid = waitpid(front->program, &status, WNOHANG | WUNTRACED);
		if (pid > 0 && WIFSTOPPED(status)) {
			stop_as_well(WSTOPSIG(status));
		} else if (pid) {
			front->result.exit_status = pid > 0 ? launch_exit_status(status) : 1;
			return;
		} else if (read(signals, &signal, sizeof(signal)) <= 0) {
			return;
		}
	}
}

static void follow(struct front *front, const struct record_options *options, pid_t drainer)
{
	sigset_t all;
	int signals, status = 0;

	sigfillset(&all);
	signals = signalfd(-1, &all, SFD_CLOEXEC);
	follow_drainer(front, options, signals);
	waitpid(drainer, &status, 0);
	front->result.interrupted &= front->result.exit_status == STATUS_SIGNAL_BASE + SIGINT;
	if (!front->exited)
		front->result.exit_status = front->program ? STATUS_SIGNAL_BASE + SIGTERM : 1;
	if (status) {
		say("the recorder died (%s)%s",
		    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed",
		    front->finished ? "" : "; the trace ends there");
		if (options->plan.for_running)
			injector_clean_up((pid_t)options->pid);
		if (front->program && !front->exited)
			follow_program(front, signals);
	}
	close(signals);
}

/* What was sent to the program's group while it ran is not for weft to die of now. */
static void restore_signals(const struct inheritance *inheritance)
{
	const struct timespec at_once = { 0 };
	sigset_t all;

	sigfillset(&all);
	while (sigtimedwait(&all, NULL, &at_once) > 0)
		continue;
	sigaction(SIGCHLD, &inheritance->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}

static struct record_result record(const struct record_options *options,
				   struct destination *destination)
{
	const struct sigaction by_default = { .sa_handler = SIG_DFL };
	struct front front = { .result.exit_status = 1 };
	struct inheritance inheritance = { 0 };
	int channel[2] = { -1, -1 };
	pid_t drainer = -1, companion = -1;
	sigset_t all;

	fflush(NULL);
	if (options->companion.read)
		companion = companion_start(&options->companion, destination->fd);
	if (options->keep_pid)
		keeper_split(&inheritance.keeper, options);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inheritance.blocked);
	sigaction(SIGCHLD, &by_default, &inheritance.on_child);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) == 0)
		drainer = fork();
	if (drainer == 0) {
		close(channel[0]);
		drainer_main(options, destination, &inheritance, channel[1]);
	}
	if (drainer < 0) {
		say("cannot start the recorder: %s", strerror(errno));
		destination_discard(destination);
	}
	close(channel[1]);
	link_close(&destination->link);
	front.channel = channel[0];
	if (drainer > 0)
		follow(&front, options, drainer);
	close(front.channel);
	restore_signals(&inheritance);
	if (companion > 0)
		companion_finish(companion, destination->fd);
	return front.result;
}

struct record_result record_to_path(const struct record_options *options, const char *path)
{
	struct record_result result = { .exit_status = 1 };
	struct destination destination;

	fill_closed_streams();
	if (destination_prepare(&destination, options, path)) {
		result = record(options, &destination);
		destination_close(&destination);
	}
	return result;
}

struct record_result record_to_file(const struct record_options *options, int fd)
{
	struct destination destination = { .fd = fd, .link.fd = -1 };

	fill_closed_streams();
	return record(options, &destination);
}

int record_exit_status(struct record_result result)
{
	if (result.interrupted)
		raise(SIGINT);
	return result.exit_status;
}
