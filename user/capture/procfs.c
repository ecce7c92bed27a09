/* Reads what the kernel says in /proc and /sys. */
#include "user/capture/procfs.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/memory.h"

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

pid_t procfs_id(pid_t pid, const char *field)
{
	char *text = procfs_line(field, "/proc/%d/status", pid);
	pid_t id = text ? (pid_t)strtol(text, NULL, 10) : 0;

	free(text);
	return id;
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
