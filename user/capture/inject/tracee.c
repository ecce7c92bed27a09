/* Reads and writes another process's memory, and says what keeps ptrace from it. */
#include "user/capture/inject/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch_remote.h"
#include "user/capture/bpf/loader.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"
#define YAMA_FORBIDS_ALL 3

static bool state_is_among(pid_t tid, const char *letters)
{
	char *state = procfs_line("State:", "/proc/%d/status", tid);
	bool is_among = strchr(letters, state ? *state : 'X');

	free(state);
	return is_among;
}

bool tracee_thread_has_ended(pid_t tid)
{
	return state_is_among(tid, "ZX");
}

int tracee_open(struct tracee *tracee, pid_t pid)
{
	pid_list threads = { 0 };
	int error = -ESRCH;

	*tracee = (struct tracee){ .pid = pid, .memory = -1 };
	procfs_list_threads(pid, &threads);
	for (size_t at = 0; at < threads.count && error == -ESRCH; at++) {
		tracee->spokesman = threads.items[at];
		if (tracee_thread_has_ended(tracee->spokesman))
			continue;
		tracee->memory = procfs_open(tracee->spokesman, "mem", O_RDWR);
		error = tracee->memory >= 0 ? 0 : errno == ENOENT ? -ESRCH : -errno;
	}
	array_free(&threads);
	return error;
}

void tracee_close(struct tracee *tracee)
{
	if (tracee->memory >= 0)
		close(tracee->memory);
	tracee->memory = -1;
}

bool tracee_read(const struct tracee *tracee, uint64_t address, void *bytes, size_t size)
{
	return pread(tracee->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(tracee->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

/* Names whoever has any of its threads under ptrace, or gives NULL. */
static const char *other_tracer(pid_t pid)
{
	static char text[128];
	pid_list threads = { 0 };
	pid_t tracer = 0;
	char *name;

	procfs_list_threads(pid, &threads);
	for (size_t at = 0; at < threads.count && !tracer; at++)
		tracer = procfs_id(threads.items[at], "TracerPid:");
	array_free(&threads);
	if (!tracer)
		return NULL;
	name = procfs_line("", "/proc/%d/comm", tracer);
	snprintf(text, sizeof(text), "%s (pid %d) is attached to it by ptrace; detach that first",
		 name ?: "a debugger", tracer);
	free(name);
	return text;
}

static bool has_shadow_stack(pid_t pid)
{
	char *features = *ARCH_SHADOW_STACK_FIELD ?
				 procfs_line(ARCH_SHADOW_STACK_FIELD, "/proc/%d/status", pid) :
				 NULL;
	bool has_one = features && strstr(features, ARCH_SHADOW_STACK_WORD);

	free(features);
	return has_one;
}

const char *tracee_obstacle(const struct tracee *tracee)
{
	if (has_shadow_stack(tracee->pid))
		return "it runs with a shadow stack, which allows no return stubs";
	if (state_is_among(tracee->spokesman, "T"))
		return "it is stopped; send it SIGCONT first";
	return other_tracer(tracee->pid);
}

static const char *explain_denial(pid_t pid)
{
	char *scope = procfs_line("", YAMA_SCOPE), *path = must_format("/proc/%d/mem", pid);
	long level = scope ? strtol(scope, NULL, 10) : 0;
	struct stat about;
	bool is_ours = !stat(path, &about) && about.st_uid == geteuid();

	free(scope);
	free(path);
	if (level >= YAMA_FORBIDS_ALL)
		return "Yama forbids ptrace until the next boot (kernel.yama.ptrace_scope is 3)";
	if (loader_has_capability(CAP_SYS_PTRACE) || (is_ours && !level))
		return "a security module or a seccomp filter forbids ptrace, or it has more "
		       "privileges than weft";
	if (!is_ours)
		return "it is another user's or has changed its user, so it needs CAP_SYS_PTRACE; "
		       "run as root";
	return "Yama forbids ptrace; run as root, or set kernel.yama.ptrace_scope to 0";
}

const char *tracee_explain(pid_t pid, int error)
{
	if (error == -ESRCH)
		return "it has ended, or executed another program";
	if (error == -ETIMEDOUT)
		return "one of its threads does not stop: it waits for a disk or a vfork child";
	if (error == -EPERM || error == -EACCES)
		return other_tracer(pid) ?: explain_denial(pid);
	return strerror(-error);
}

/* Of an image that is still there, address 0 gives an error. */
const char *tracee_blame(const struct tracee *tracee, const char *obstacle)
{
	char byte;

	return obstacle && !pread(tracee->memory, &byte, 1, 0) ?
		       tracee_explain(tracee->pid, -ESRCH) :
		       obstacle;
}
