/* Reads a record's payload and decompresses its frames, within the format's limits. */
#include <errno.h>
#include <unistd.h>

#include "format/reader_state.h"

/* The bit in a zstd frame's fifth byte that announces a checksum. */
#define DESCRIPTOR_OFFSET 4
#define DESCRIPTOR_CHECKSUM 0x04

bool read_exactly(int fd, void *data, size_t size, uint64_t offset)
{
	return TEMP_FAILURE_RETRY(pread(fd, data, size, (off_t)offset)) == (ssize_t)size;
}

static bool reserve(struct unpacker *unpacker, struct bytes *bytes, size_t size)
{
	const bool has_room = bytes_reserve(bytes, size);

	unpacker->lacked_memory |= !has_room;
	return has_room;
}

bool unpacker_load(struct unpacker *unpacker, int fd, const struct index_entry *record)
{
	size_t size = record->summary.payload_bytes;

	if (!unpacker->context)
		unpacker->context = ZSTD_createDCtx();
	unpacker->lacked_memory |= !unpacker->context;
	if (!unpacker->context || size > PAYLOAD_BYTES_LIMIT ||
	    !reserve(unpacker, &unpacker->payload, size))
		return false;
	unpacker->frames = (struct scanner){ .at = unpacker->payload.data, .left = size };
	return read_exactly(fd, unpacker->payload.data, size,
			    record->offset + sizeof(struct record_header));
}

bool unpacker_next(struct unpacker *unpacker, struct bytes *content)
{
	struct scanner *frames = &unpacker->frames;
	struct scanner frame =
		scan_part(frames, ZSTD_findFrameCompressedSize(frames->at, frames->left));
	unsigned long long size;

	content->size = 0;
	if (frame.left <= DESCRIPTOR_OFFSET || !(frame.at[DESCRIPTOR_OFFSET] & DESCRIPTOR_CHECKSUM))
		return false;
	size = ZSTD_getFrameContentSize(frame.at, frame.left);
	if (size > FRAME_BYTES_LIMIT)
		return false;
	if (size > content->capacity)
		bytes_free(content); /* rather than double it */
	if (!reserve(unpacker, content, size) ||
	    ZSTD_decompressDCtx(unpacker->context, content->data, size, frame.at, frame.left) !=
		    size)
		return false;
	content->size = size;
	return true;
}

void unpacker_free(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->context);
	bytes_free(&unpacker->payload);
}

void chunk_load(struct chunk *chunk, const struct trace_reader *reader, size_t number,
		struct unpacker *unpacker)
{
	const struct index_entry *record = reader_chunk(reader, number);

	chunk->sound = unpacker_load(unpacker, reader->fd, record);
	chunk->columns[COLUMN_VALUE_HEADS].size = 0;
	for (size_t i = 0; chunk->sound && i < COLUMN_COUNT; i++) {
		if (i == COLUMN_VALUE_HEADS && (!unpacker->frames.left || reader->ignores_values))
			break;
		chunk->sound = unpacker_next(unpacker, &chunk->columns[i]);
	}
	chunk->sound &= chunk->columns[COLUMN_DELTAS].size == record->summary.event_count;
}

void chunk_free(struct chunk *chunk)
{
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		bytes_free(&chunk->columns[i]);
}
