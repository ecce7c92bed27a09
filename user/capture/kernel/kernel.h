/* Adds to a recording what the kernel knows of the traced threads, as far as the options ask. */
#pragma once

#include <sys/types.h>

#include "user/capture/drain.h"

struct kernel_watch;

/*
 * Does all that is slow, such as hooking functions, which a started program would not wait for.
 * It lasts as long as the recorder. Both say why, and fail, if what was asked for cannot be had.
 */
struct kernel_watch *kernel_prepare(struct drain *drain, const struct record_options *options);

/*
 * Follows the threads of @pid and their descendants. Call after the engine's source is added.
 * @preloaded says that libweft.so is starting in it.
 */
bool kernel_follow(struct kernel_watch *watch, pid_t pid, bool preloaded);
