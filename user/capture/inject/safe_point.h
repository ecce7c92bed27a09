/* Finds a thread that can call dlopen: one that holds no lock of the loader's or of malloc's. */
#pragma once

#include "user/capture/inject/hold.h"
#include "user/capture/inject/injector.h"

/*
 * Holds that one thread. The others run on, so whatever they hold they will release. Returns 0,
 * -EBUSY if none is found, -EINTR if the user gives up, or another errno.
 */
int safe_point_hold(struct hold *hold, const struct survey *survey, struct injector *injector);
