/* Starts the program. */
#include "user/capture/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_FREE_FD 3

/* The program's own variables stay as they are. The loader obeys the last LD_PRELOAD. */
static char **make_environment(const struct server *server)
{
	bool by_path = !strpbrk(server->library_path, PRELOAD_SEPARATORS);
	int fd = by_path ? 0 : fcntl(server->library_fd, F_DUPFD, FIRST_FREE_FD);
	char *library =
		by_path ? server->library_path : must_format("%s%d", PRELOAD_BY_DESCRIPTOR, fd);
	ARRAY(char *) variables = { 0 };
	const char *own = NULL;

	for (char **variable = environ; *variable; variable++) {
		if (!strncmp(*variable, PRELOAD_VARIABLE, strlen(PRELOAD_VARIABLE)))
			own = *variable + strlen(PRELOAD_VARIABLE);
		array_push(&variables, *variable);
	}
	array_push(&variables,
		   must_format("%s%s%s%s", PRELOAD_VARIABLE, library, own ? ":" : "", own ?: ""));
	array_push(&variables,
		   must_format("%s%s%0*x%0*x", SESSION_VARIABLE, server->name,
			       SESSION_NUMBER_DIGITS, server->secret, SESSION_NUMBER_DIGITS, fd));
	array_push(&variables, NULL);
	return variables.items;
}

pid_t launch_program(const char *path, char *const *arguments, const struct server *server,
		     const struct inheritance *inheritance)
{
	int failure[2], error = 0;
	pid_t pid;

	if (pipe2(failure, O_CLOEXEC))
		return -errno;
	pid = fork();
	if (pid == 0) {
		sigaction(SIGCHLD, &inheritance->on_child, NULL);
		sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
		execvpe(path, arguments, make_environment(server));
		error = errno;
		_exit(write(failure[1], &error, sizeof(error)) < 0 ? STATUS_NOT_FOUND :
								     STATUS_CANNOT_EXECUTE);
	}
	if (pid < 0)
		error = errno;
	close(failure[1]);
	if (pid > 0 && read(failure[0], &error, sizeof(error)) > 0)
		waitpid(pid, NULL, 0);
	close(failure[0]);
	return error ? -error : pid;
}

int launch_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status) :
					  WEXITSTATUS(wait_status);
}
