/* Keeps the older part of a long backlog as compressed blocks, in memory or in a nameless file. */
#include "user/filter/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zstd.h>

#include "format/bytes.h"
#include "format/value.h"
#include "user/base/message.h"
#include "user/base/temporary.h"

#define MEMORY_BYTES (8u << 20) /* of blocks, beyond which they go to the file */
#define DISK_RESERVE_BYTES (256u << 20)
#define KIND_BITS 8

struct block {
	uint64_t end; /* the position after its last event */
	uint32_t count;
	uint32_t packed_bytes;
	uint32_t text_bytes;
	uint32_t times_at; /* in the text, after the kinds and values */
	void *packed; /* NULL if it is in the file, */
	off_t offset; /* here */
};

struct backlog_archive {
	ARRAY(struct block) blocks;
	size_t first; /* those before it are forgotten */
	size_t memory_bytes;
	int fd; /* negative until it is needed */
	off_t file_bytes;
	struct bytes text;
	ARRAY(struct event) unpacked;
	uint64_t unpacked_at;
};

/* A disk that is short of room is left to the program. */
static bool write_out(struct backlog_archive *archive, struct block *block)
{
	struct statvfs disk;

	if (archive->fd < 0)
		archive->fd = open(temporary_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (archive->fd < 0 || fstatvfs(archive->fd, &disk) ||
	    (uint64_t)disk.f_bavail * disk.f_frsize < DISK_RESERVE_BYTES ||
	    pwrite(archive->fd, block->packed, block->packed_bytes, archive->file_bytes) !=
		    block->packed_bytes)
		return false;
	block->offset = archive->file_bytes;
	archive->file_bytes += block->packed_bytes;
	free(block->packed);
	block->packed = NULL;
	return true;
}

static struct block pack(struct bytes *text, const struct event *events, size_t count)
{
	struct block block = { .count = (uint32_t)count };
	uint64_t last_ns = 0;
	size_t size;

	text->size = 0;
	for (size_t at = 0; at < count; at++)
		bytes_put_number(text, (uint64_t)events[at].value << KIND_BITS | events[at].kind);
	block.times_at = (uint32_t)text->size;
	for (size_t at = 0; at < count; last_ns = events[at++].time_ns)
		bytes_put_number(text, events[at].time_ns - last_ns);
	block.text_bytes = (uint32_t)text->size;
	size = ZSTD_compressBound(text->size);
	block.packed = must_realloc(NULL, size, 1);
	size = ZSTD_compress(block.packed, size, text->data, text->size, 1);
	if (text->failed || ZSTD_isError(size))
		die_of_no_memory();
	block.packed = must_realloc(block.packed, size, 1);
	block.packed_bytes = (uint32_t)size;
	return block;
}

static void unpack(struct backlog_archive *archive, const struct block *block)
{
	void *read_back = block->packed ? NULL : must_realloc(NULL, block->packed_bytes, 1);
	struct scanner times, codes;
	uint64_t time_ns = 0;

	archive->text.size = 0;
	if (!bytes_extend(&archive->text, block->text_bytes) ||
	    (read_back && pread(archive->fd, read_back, block->packed_bytes, block->offset) !=
				  block->packed_bytes) ||
	    ZSTD_decompress(archive->text.data, block->text_bytes, block->packed ?: read_back,
			    block->packed_bytes) != block->text_bytes)
		die("cannot read back the events of a long call from %s: %s", temporary_folder(),
		    strerror(errno));
	free(read_back);
	times = scanner_of(&archive->text);
	codes = scan_part(&times, block->times_at);
	array_reserve(&archive->unpacked, block->count);
	for (size_t at = 0; at < block->count; at++) {
		uint64_t code = scan_number(&codes);

		time_ns += scan_number(&times);
		archive->unpacked.items[at] = (struct event){ time_ns, code % (1 << KIND_BITS),
							      (uint32_t)(code >> KIND_BITS) };
	}
	archive->unpacked.count = block->count;
	archive->unpacked_at = block->end - block->count;
}

static void drop_recent(struct backlog *backlog, size_t count)
{
	backlog->recent_at += count;
	backlog->recent.count -= count;
	if (backlog->recent.count)
		memmove(backlog->recent.items, backlog->recent.items + count,
			backlog->recent.count * sizeof(struct event));
}

void backlog_archive(struct backlog *backlog)
{
	size_t count = backlog->recent.count - 1;
	struct backlog_archive *archive = backlog->archive;
	struct block block;

	if (!archive) {
		archive = backlog->archive = must_calloc(1, sizeof(*archive));
		archive->fd = -1;
	}
	/* The last event may yet get values. */
	while (count > 1 && event_is_attached(backlog->recent.items[count].kind))
		count--;
	block = pack(&archive->text, backlog->recent.items, count);
	drop_recent(backlog, count);
	block.end = backlog->recent_at;
	if (backlog->stays_in_memory || archive->memory_bytes < MEMORY_BYTES ||
	    !write_out(archive, &block))
		archive->memory_bytes += block.packed_bytes;
	array_push(&archive->blocks, block);
}

static void free_block(struct backlog_archive *archive, const struct block *block)
{
	if (block->packed)
		archive->memory_bytes -= block->packed_bytes;
	else
		fallocate(archive->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, block->offset,
			  block->packed_bytes);
	free(block->packed);
}

static void close_if_empty(struct backlog *backlog)
{
	struct backlog_archive *archive = backlog->archive;

	if (archive->first < archive->blocks.count)
		return;
	if (archive->fd >= 0)
		close(archive->fd);
	array_free(&archive->blocks);
	array_free(&archive->unpacked);
	bytes_free(&archive->text);
	free(archive);
	backlog->archive = NULL;
}

void backlog_truncate(struct backlog *backlog, uint64_t position)
{
	struct backlog_archive *archive = backlog->archive;

	if (position >= backlog->recent_at) {
		backlog->recent.count = position - backlog->recent_at;
		return;
	}
	backlog->recent_at = position;
	backlog->recent.count = 0;
	archive->unpacked.count = 0;
	for (; archive->blocks.count > archive->first; archive->blocks.count--) {
		struct block *block = &archive->blocks.items[archive->blocks.count - 1];

		if (block->end - block->count < position) {
			block->count -= (uint32_t)(block->end - MIN(block->end, position));
			block->end = MIN(block->end, position);
			break;
		}
		free_block(archive, block);
	}
	close_if_empty(backlog);
}

void backlog_forget(struct backlog *backlog, uint64_t position)
{
	struct backlog_archive *archive = backlog->archive;

	if (archive) {
		while (archive->first < archive->blocks.count &&
		       archive->blocks.items[archive->first].end <= position)
			free_block(archive, &archive->blocks.items[archive->first++]);
		if (archive->first > archive->blocks.count / 2) {
			archive->blocks.count -= archive->first;
			memmove(archive->blocks.items, archive->blocks.items + archive->first,
				archive->blocks.count * sizeof(struct block));
			archive->first = 0;
		}
		close_if_empty(backlog);
	}
	if (position > backlog->recent_at + backlog->recent.count / 2)
		drop_recent(backlog, position - backlog->recent_at);
}

size_t backlog_read(struct backlog *backlog, uint64_t position, const struct event **events)
{
	struct backlog_archive *archive = backlog->archive;

	if (position >= backlog->recent_at) {
		*events = backlog->recent.items + (position - backlog->recent_at);
		return backlog_end(backlog) - position;
	}
	if (position - archive->unpacked_at >= archive->unpacked.count) {
		const struct block *block = &archive->blocks.items[archive->first];

		while (block->end <= position)
			block++;
		unpack(archive, block);
	}
	*events = archive->unpacked.items + (position - archive->unpacked_at);
	return archive->unpacked_at + archive->unpacked.count - position;
}

void backlog_clear(struct backlog *backlog)
{
	backlog_forget(backlog, backlog_end(backlog));
	array_free(&backlog->recent);
}
