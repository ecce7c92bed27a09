/* Reads what the kernel says in /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "user/base/memory.h"

/*
 * Returns the rest of the first line that starts with @prefix, without the blanks and colon that
 * follow that, for the caller to free; or NULL. The path is a printf format.
 */
char *procfs_line(const char *prefix, const char *path, ...) __attribute__((format(printf, 2, 3)));

/* Opens /proc/PID/@name, not to be inherited. Returns -1 with errno set on failure. */
int procfs_open(pid_t pid, const char *name, int flags);

/* A field of /proc/PID/status, such as "PPid:"; or 0. */
pid_t procfs_id(pid_t pid, const char *field);

/* Whether a set of /proc/PID/status, such as "SigCgt:", has that signal. */
bool procfs_has_signal(pid_t tid, const char *set, int number);

/* By its own choice, or by default. */
bool procfs_ignores_signal(pid_t tid, int number);

struct sleeping_call {
	long call[7]; /* the number and the arguments; or -1, and all else is 0 */
	uint64_t sp, pc;
};

/* Returns false while the thread runs. Takes the right to ptrace it. */
bool procfs_sleeping_call(pid_t tid, struct sleeping_call *seen);

/* Of /proc/PID/stat, numbered as in proc(5). */
enum procfs_stat_field {
	STAT_FLAGS = 9,
	STAT_USER_TICKS = 14,
	STAT_KERNEL_TICKS = 15,
	STAT_START_TICKS = 22,
	STAT_EXIT_CODE = 52,
};

/* Returns -1 if there is no such thread. */
int64_t procfs_stat(pid_t pid, pid_t tid, enum procfs_stat_field field);

/* Whether the thread exists and has not begun to exit. */
bool procfs_is_running(pid_t tid);

typedef ARRAY(pid_t) pid_list;

/* Each replaces what the list held. */
void procfs_list_processes(pid_list *processes);
void procfs_list_threads(pid_t pid, pid_list *threads);

/*
 * Appends @pid, and its descendants that run the same program, as a server's workers do. A shell's
 * other children, or init's, are not what a user means.
 */
void procfs_list_family(pid_t pid, pid_list *family);

/* @kind is a name in /proc/PID/ns. */
bool procfs_is_in_other_namespace(pid_t pid, const char *kind);

bool procfs_descends_from(pid_t pid, pid_t ancestor);
bool procfs_is_descendant(pid_t pid); /* of this process */
