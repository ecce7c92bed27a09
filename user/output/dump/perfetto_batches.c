/* Gives each batch a thread, and writes it when its place in the ring is needed again. */
#include "user/output/dump/perfetto_batches.h"

#include <zlib.h>

#include "user/base/message.h"
#include "user/output/dump/protobuf.h"

#define PACKET_COMPRESSED 50

static void *deflate_batch(void *context)
{
	struct deflation *batch = context;
	struct bytes *result = &batch->result;
	const size_t packet = proto_begin(result, TRACE_PACKET);
	const size_t compressed = proto_begin(result, PACKET_COMPRESSED);
	uLongf size = compressBound(batch->packets.size);

	if (batch->packets.failed || compress2(proto_room(result, size), &size, batch->packets.data,
					       batch->packets.size, Z_BEST_SPEED) != Z_OK)
		die_of_no_memory();
	result->size += size;
	proto_end(result, compressed);
	proto_end(result, packet);
	return NULL;
}

/* Returns its place, which is free now. */
static struct deflation *write_oldest(struct batches *batches)
{
	struct deflation *batch = &batches->ring[batches->count++ % BATCHES_AT_ONCE];
	struct output *output = batches->output;

	if (batch->has_thread)
		pthread_join(batch->thread, NULL);
	if (batch->result.size)
		output->at = mempcpy(output_room(output, batch->result.size), batch->result.data,
				     batch->result.size);
	batch->packets.size = batch->result.size = 0;
	batch->has_thread = false;
	return batch;
}

void batches_add(struct batches *batches, struct bytes *packets)
{
	struct deflation *batch = write_oldest(batches);
	const struct bytes spent = batch->packets;

	batch->packets = *packets;
	*packets = spent;
	batch->has_thread = !pthread_create(&batch->thread, NULL, deflate_batch, batch);
	if (!batch->has_thread)
		deflate_batch(batch);
}

void batches_finish(struct batches *batches)
{
	for (size_t left = BATCHES_AT_ONCE; left; left--) {
		struct deflation *batch = write_oldest(batches);

		bytes_free(&batch->packets);
		bytes_free(&batch->result);
	}
}
