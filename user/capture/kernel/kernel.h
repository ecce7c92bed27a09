/* Adds to a recording what the kernel knows of the traced threads, as far as the options ask. */
#pragma once

#include <sys/types.h>

#include "user/capture/drain.h"

/*
 * Follows the threads of @pid and their descendants from now on. Call after the engine's own
 * source is added. Returns false, and has said why, if what was asked for cannot be had.
 */
bool kernel_follow(struct drain *drain, const struct record_options *options, pid_t pid);
