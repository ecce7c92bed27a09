/* Where a spec's argN lies in a function that does not take its arguments as C does. */
#pragma once

#include "format/trace.h"
#include "user/symbols/module.h"
#include "user/values/type.h"

/* @parameter is placed as in C. It is nowhere if its place in @function is not known. */
struct parameter convention_place(struct parameter parameter, const struct module *module,
				  const struct trace_function *function);
