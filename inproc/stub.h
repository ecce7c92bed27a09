/* The tables behind the return stubs. The hooks look stubs up themselves. */
#pragma once

#include "arch_inproc.h"

#pragma GCC visibility push(hidden)

/* Returns the number of a new stub for this return address, or 0 if the arena is full. */
uint32_t stub_create(uintptr_t return_address);

/* If @slot holds a stub, puts the true return address back. */
void stub_unwrap(uintptr_t *slot);

/* The same for @count frames, along the chain of frame pointers above @sp. */
void stub_unwrap_callers(uintptr_t frame, uint32_t count, uintptr_t sp);

#pragma GCC visibility pop
