/* The slow path: writes a raw event whenever the hooks cannot. */
#pragma once

#include "format/ring.h"

#pragma GCC visibility push(hidden)

/* Safe on any thread, in any signal handler, at any time. @payload is for kinds that have one. */
void lane_emit(uint32_t code, uintptr_t address, const union raw_payload *payload);

#define LANE_HEADROOM_BYTES (2 * sizeof(struct raw_event))

/*
 * The same for any multiple of RAW_BYTES up to LONGEST_PAYLOAD_BYTES. It overwrites
 * LANE_HEADROOM_BYTES before @payload.
 */
void lane_emit_long(uint32_t code, uintptr_t address, void *payload, size_t bytes);

/* The same for an @address that is not where the stack stands. */
void lane_emit_from(uintptr_t sp, uint32_t code, uintptr_t address, void *payload, size_t bytes);

#pragma GCC visibility pop
