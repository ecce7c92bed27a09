/* Which of a module's SDT probes -E asks for. The kernel sets a breakpoint on each. */
#pragma once

#include "user/plan/planner.h"
#include "user/symbols/sdt.h"

sdt_list sdt_choose(const struct plan_options *options, const struct module *module);
