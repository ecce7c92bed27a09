/* Turns what was decided for a module into its plan. */
#pragma once

#include "user/plan/unit.h"

/* @call_hooks has one for each import. The caller frees the plan's bytes. */
struct plan patch_unit(struct unit *unit, const struct plan_options *options, struct sites *sites,
		       const struct call_hook *call_hooks);
