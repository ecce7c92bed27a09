/* Lets AddressSanitizer run behind this library. */
#pragma once

#include "arch_inproc.h"

#pragma GCC visibility push(hidden)

/* Adds to what the program's own __asan_default_options returns. */
void sanitizer_add_option(struct arch_call *call);

#pragma GCC visibility pop
