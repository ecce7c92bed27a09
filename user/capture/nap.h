/* How a long attach lets the recording go on meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ENDED_WHILE_ATTACHING \
	"the recording was ended while weft was attaching: not all that was asked for is traced"

/*
 * Drains, serves the processes that are traced so far, and waits for up to @pause_ns. Returns false
 * once the recording is to end.
 */
typedef bool nap_fn(void *context, uint64_t pause_ns);
