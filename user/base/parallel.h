/* Spreads one job over the CPUs. */
#pragma once

#include <stddef.h>

#define PARALLEL_LIMIT 16

/* Those that this thread may run on. */
size_t usable_cpus(void);

/*
 * Calls @job for each item below @count, and returns when all are done. The calling thread takes
 * item 0, and all of them if no other can be started.
 */
void run_in_parallel(size_t count, void (*job)(void *context, size_t item), void *context);
