/* Reads what the kernel says in /proc and /sys. */
#include "user/capture/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define KERNEL_FLAG_EXITING 4
#define STAT_NAME_FIELD 2

char *procfs_line(const char *prefix, const char *path, ...)
{
	size_t skip = strlen(prefix), capacity = 0;
	char *line = NULL, *found = NULL;
	char name[PATH_MAX];
	va_list arguments;
	FILE *file;

	va_start(arguments, path);
	vsnprintf(name, sizeof(name), path, arguments);
	va_end(arguments);
	file = fopen(name, "re");
	if (!file)
		return NULL;
	while (!found && getline(&line, &capacity, file) > 0) {
		if (strncmp(line, prefix, skip) != 0)
			continue;
		line[strcspn(line, "\n")] = '\0';
		found = must_strdup(line + skip + (skip ? strspn(line + skip, " \t:") : 0));
	}
	free(line);
	fclose(file);
	return found;
}

int procfs_open(pid_t pid, const char *name, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open(path, flags | O_CLOEXEC);
}

pid_t procfs_id(pid_t pid, const char *field)
{
	char *text = procfs_line(field, "/proc/%d/status", pid);
	pid_t id = text ? (pid_t)strtol(text, NULL, 10) : 0;

	free(text);
	return id;
}

/* The name may hold blanks and brackets. */
int64_t procfs_stat(pid_t pid, pid_t tid, enum procfs_stat_field field)
{
	char *line = procfs_line("", "/proc/%d/task/%d/stat", pid, tid);
	const char *at = line ? strrchr(line, ')') : NULL;
	int64_t value;

	for (unsigned number = STAT_NAME_FIELD; at && number < field; number++)
		at = strchr(at + 1, ' ');
	value = at ? strtoll(at, NULL, 10) : -1;
	free(line);
	return value;
}

bool procfs_has_signal(pid_t tid, const char *set, int number)
{
	char *mask = procfs_line(set, "/proc/%d/status", tid);
	bool has = mask && strtoull(mask, NULL, 16) >> (number - 1) & 1;

	free(mask);
	return has;
}

bool procfs_ignores_signal(pid_t tid, int number)
{
	if (number == SIGCHLD || number == SIGURG || number == SIGWINCH)
		return !procfs_has_signal(tid, "SigCgt:", number);
	return procfs_has_signal(tid, "SigIgn:", number);
}

bool procfs_sleeping_call(pid_t tid, struct sleeping_call *seen)
{
	char *line = procfs_line("", "/proc/%d/syscall", tid), *next = line;
	const bool is_running = line && !strcmp(line, "running");

	*seen = (struct sleeping_call){ .call = { -1 } };
	if (line && *line >= '0' && *line <= '9') {
		for (size_t at = 0; at < COUNT_OF(seen->call); at++)
			seen->call[at] = (long)strtoul(next, &next, 0);
		seen->sp = strtoull(next, &next, 0);
		seen->pc = strtoull(next, &next, 0);
	}
	free(line);
	return !is_running;
}

bool procfs_is_running(pid_t tid)
{
	int64_t flags = procfs_stat(tid, tid, STAT_FLAGS);

	return flags >= 0 && !(flags & KERNEL_FLAG_EXITING);
}

static void list_ids(const char *path, pid_list *ids)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;

	ids->count = 0;
	if (!folder)
		return;
	while ((entry = readdir(folder))) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			array_push(ids, id);
	}
	closedir(folder);
}

void procfs_list_processes(pid_list *processes)
{
	list_ids("/proc", processes);
}

void procfs_list_threads(pid_t pid, pid_list *threads)
{
	char *path = must_format("/proc/%d/task", pid);

	list_ids(path, threads);
	free(path);
}

bool procfs_descends_from(pid_t pid, pid_t ancestor)
{
	while (pid > 1) {
		pid = procfs_id(pid, "PPid:");
		if (pid == ancestor)
			return true;
	}
	return false;
}

bool procfs_is_descendant(pid_t pid)
{
	return procfs_descends_from(pid, getpid());
}

bool procfs_is_in_other_namespace(pid_t pid, const char *kind)
{
	char *own_path = must_format("/proc/self/ns/%s", kind);
	char *path = must_format("/proc/%d/ns/%s", pid, kind);
	struct stat ours, theirs;
	bool differs =
		!stat(own_path, &ours) && !stat(path, &theirs) && ours.st_ino != theirs.st_ino;

	free(path);
	free(own_path);
	return differs;
}

static bool stat_program(pid_t pid, struct stat *about)
{
	char *path = must_format("/proc/%d/exe", pid);
	bool found = !stat(path, about);

	free(path);
	return found;
}

/* One that weft has just started has no descendants. */
void procfs_list_family(pid_t pid, pid_list *family)
{
	struct stat program, about;
	pid_list processes = { 0 };

	array_push(family, pid);
	if (procfs_id(pid, "PPid:") == getpid() || !stat_program(pid, &program))
		return;
	procfs_list_processes(&processes);
	array_for_each(other, &processes)
		if (*other != getpid() && *other != getppid() && stat_program(*other, &about) &&
		    about.st_dev == program.st_dev && about.st_ino == program.st_ino &&
		    procfs_descends_from(*other, pid))
			array_push(family, *other);
	array_free(&processes);
}
