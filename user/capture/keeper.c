/* Turns the first process into the program, and watches it from outside. */
#include "user/capture/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/capture/launch.h"
#include "user/capture/tuning.h"

#define VARIABLE_COUNT 2

/* Without a path, it says to exit. */
struct order {
	int status;
	char path[PATH_MAX];
	char variables[VARIABLE_COUNT][4 * PATH_MAX];
};

static void __attribute__((noreturn)) obey(int channel, const struct record_options *options)
{
	ARRAY(char *) variables = { 0 };
	struct order order = { .status = 1 };

	while (recv(channel, &order, sizeof(order), 0) < 0 && errno == EINTR)
		continue;
	if (!*order.path || !tuning_before_launch(options))
		_exit(order.status);
	for (char **variable = environ; *variable; variable++)
		array_push(&variables, *variable);
	for (size_t i = 0; i < VARIABLE_COUNT; i++)
		array_push(&variables, order.variables[i]);
	array_push(&variables, NULL);
	execvpe(order.path, options->program, variables.items);
	order.status = errno;
	send(channel, &order.status, sizeof(order.status), MSG_NOSIGNAL);
	/* The recorder says why, and then what to exit with. */
	_exit(recv(channel, &order, sizeof(order), 0) > 0 ? order.status : STATUS_CANNOT_EXECUTE);
}

void keeper_split(struct keeper *keeper, const struct record_options *options)
{
	int channel[2];
	pid_t middle;

	*keeper = (struct keeper){ .pid = getpid(), .pidfd = pidfd_open(getpid(), 0) };
	if (keeper->pidfd < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) ||
	    (middle = fork()) < 0)
		die("cannot start the recorder for --keep-pid: %s", strerror(errno));
	if (middle > 0) {
		close(channel[1]);
		waitpid(middle, NULL, 0);
		obey(channel[0], options);
	}
	/* The program must not find a child that it did not make. */
	if (fork())
		_exit(0);
	close(channel[0]);
	keeper->channel = channel[1];
}

pid_t keeper_launch(const struct keeper *keeper, const char *path, char *const *variables)
{
	struct order order = { .status = 1 };
	bool fits = snprintf(order.path, sizeof(order.path), "%s", path) < PATH_MAX;
	int error = 0;

	for (size_t i = 0; i < VARIABLE_COUNT; i++)
		fits &= (size_t)snprintf(order.variables[i], sizeof(*order.variables), "%s",
					 variables[i]) < sizeof(*order.variables);
	if (!fits)
		return -E2BIG;
	if (send(keeper->channel, &order, sizeof(order), MSG_NOSIGNAL) < 0 ||
	    recv(keeper->channel, &error, sizeof(error), 0) < 0)
		error = errno;
	return error ? -error : keeper->pid;
}

void keeper_dismiss(const struct keeper *keeper, int status)
{
	struct order order = { .status = status };

	if (keeper->pid)
		send(keeper->channel, &order, sizeof(order), MSG_NOSIGNAL);
}

bool keeper_is_alive(const struct keeper *keeper)
{
	return !poll(&(struct pollfd){ .fd = keeper->pidfd, .events = POLLIN }, 1, 0);
}

int keeper_lend_pool(int pool_fd)
{
	char *path = must_format("/proc/self/fd/%d", pool_fd);
	int fd = open(path, O_RDWR | O_CLOEXEC);

	free(path);
	if (fd >= 0)
		flock(fd, LOCK_SH);
	return fd;
}

bool keeper_pool_is_lent(int pool_fd)
{
	return flock(pool_fd, LOCK_EX | LOCK_NB) || flock(pool_fd, LOCK_UN);
}
