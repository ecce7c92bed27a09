/*
 * --keep-pid: the process that the user started becomes the program, and the recorder is a
 * stranger to it. So no wait tells how the program ends, nor when its descendants have.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "user/capture/record.h"

struct keeper {
	pid_t pid; /* 0 without --keep-pid */
	int pidfd;
	int channel;
};

/* Returns only in a detached copy of this process, which is to record. */
void keeper_split(struct keeper *keeper, const struct record_options *options);

/* Has it run @path with two more @variables. Returns its pid, or a negative errno. */
pid_t keeper_launch(const struct keeper *keeper, const char *path, char *const *variables);

/* Makes it exit with @status instead. */
void keeper_dismiss(const struct keeper *keeper, int status);

bool keeper_is_alive(const struct keeper *keeper);

/* Opens the pool anew for a target, or gives -1. A lock lasts while anything maps it that way. */
int keeper_lend_pool(int pool_fd);
bool keeper_pool_is_lent(int pool_fd);
