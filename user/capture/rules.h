/* Inside pairing: the general rules, behind the tight loop. */
#pragma once

#include "user/capture/plain.h"

/* Returns false, having done nothing, if @event needs the turn. */
bool rules_apply(struct pair_workspace *workspace, struct raw_event event,
		 union raw_payload payload, bool has_turn);
