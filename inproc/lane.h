/* The slow path: writes a raw event whenever the hooks cannot. */
#pragma once

#include "format/ring.h"

#pragma GCC visibility push(hidden)

/* Safe on any thread, in any signal handler, at any time. @payload is for kinds that have one. */
void lane_emit(uint32_t code, uintptr_t address, const union raw_payload *payload);

#pragma GCC visibility pop
