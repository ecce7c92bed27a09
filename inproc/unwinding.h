/* What the library does when the program enters an unwinder. */
#pragma once

#include "arch_inproc.h"

#pragma GCC visibility push(hidden)

/* Each has the intercepted function of that name run inside a wrapper. */
void unwinding_backtrace(struct arch_call *call);
void unwinding_step(struct arch_call *call);
void unwinding_find_object(struct arch_call *call);

#pragma GCC visibility pop
