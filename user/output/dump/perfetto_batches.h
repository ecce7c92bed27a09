/* Inside the Perfetto export: deflates its packets in batches, several at once. */
#pragma once

#include <pthread.h>

#include "format/bytes.h"
#include "user/output/output.h"

#define TRACE_PACKET 1

/* A packet of compressed ones must stay under 512 KB. */
#define BATCH_BYTES (256u << 10)

/* Deflating takes about twice as long as making the packets. */
#define BATCHES_AT_ONCE 3

/* Starts as zeroes, but for the output. */
struct batches {
	struct output *output;
	size_t count;
	struct deflation {
		struct bytes packets, result;
		pthread_t thread;
		bool has_thread;
	} ring[BATCHES_AT_ONCE];
};

/* Takes what is in @packets, and leaves them empty. */
void batches_add(struct batches *batches, struct bytes *packets);

/* Writes the batches that are left. */
void batches_finish(struct batches *batches);
