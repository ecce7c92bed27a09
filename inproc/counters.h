/* Reads the counters of format/counters.h, on any thread and in any handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

bool counters_read(uint32_t which, uint64_t *values);

#pragma GCC visibility pop
