/* Reads what the kernel says in /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Returns the rest of the first line that starts with @prefix, without the blanks and colon that
 * follow that, for the caller to free; or NULL. The path is a printf format.
 */
char *procfs_line(const char *prefix, const char *path, ...) __attribute__((format(printf, 2, 3)));

bool procfs_is_descendant(pid_t pid);
