/* Reads what the kernel says in /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Returns the rest of the first line that starts with @prefix, without the blanks and colon that
 * follow that, for the caller to free; or NULL. The path is a printf format.
 */
char *procfs_line(const char *prefix, const char *path, ...) __attribute__((format(printf, 2, 3)));

/* A field of /proc/PID/status, such as "PPid:"; or 0. */
pid_t procfs_id(pid_t pid, const char *field);

bool procfs_descends_from(pid_t pid, pid_t ancestor);
bool procfs_is_descendant(pid_t pid); /* of this process */
