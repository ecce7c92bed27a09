/* Writes messages of protocol buffers. */
#pragma once

#include "format/bytes.h"

enum wire_type {
	WIRE_NUMBER,
	WIRE_EIGHT_BYTES,
	WIRE_SIZED
};

/* The rare paths of what follows. */
void proto_grow(struct bytes *message, size_t size);
void proto_end_long(struct bytes *message, size_t start);

static inline uint8_t *proto_room(struct bytes *message, size_t size)
{
	if (unlikely(message->capacity - message->size < size))
		proto_grow(message, size);
	return message->data + message->size;
}

static inline __attribute__((always_inline)) size_t
proto_tagged(struct bytes *message, unsigned field, enum wire_type type, uint64_t number)
{
	uint8_t *const first = proto_room(message, 2 * LEB128_BYTES_LIMIT);
	const size_t size = message->size;

	return message->size =
		       size +
		       (size_t)(put_leb128(put_leb128(first, field << 3 | type), number) - first);
}

static inline void proto_number(struct bytes *message, unsigned field, uint64_t number)
{
	proto_tagged(message, field, WIRE_NUMBER, number);
}

void proto_double(struct bytes *message, unsigned field, double number);

/* A string must be valid UTF-8, so other bytes become \xNN. */
void proto_string(struct bytes *message, unsigned field, const char *text);

/*
 * Starts a nested message or a packed list. What it returns is for proto_end(). Most are short, so
 * one byte is kept for the size.
 */
static inline size_t proto_begin(struct bytes *message, unsigned field)
{
	return proto_tagged(message, field, WIRE_SIZED, 0);
}

void proto_item(struct bytes *list, uint64_t number);

static inline void proto_end(struct bytes *message, size_t start)
{
	if (message->size - start < 0x80)
		message->data[start - 1] = (uint8_t)(message->size - start);
	else
		proto_end_long(message, start);
}
