/* Reads DWARF's numbers from an image. After the first bad read it gives zeroes and has failed. */
#pragma once

#include <dwarf.h>
#include <string.h>

#include "user/symbols/image.h"

struct cursor {
	const uint8_t *bytes;
	size_t left;
	uint64_t address;
	bool failed;
};

static inline struct cursor cursor_at(const struct image *image, uint64_t address)
{
	struct cursor cursor = { .address = address };

	cursor.bytes = image_bytes(image, address, &cursor.left);
	return cursor;
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

/* Lets it read only @size more bytes. */
static inline void cursor_limit(struct cursor *cursor, uint64_t size)
{
	if (size > cursor->left)
		cursor_fail(cursor);
	else
		cursor->left = size;
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
	if (size > cursor->left || !cursor->bytes) {
		cursor_fail(cursor);
		return false;
	}
	cursor->bytes += size;
	cursor->address += size;
	cursor->left -= size;
	return true;
}

static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	if (cursor_skip(cursor, size))
		memcpy(&value, cursor->bytes - size, size);
	return value;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	uint64_t byte = 0x80;
	unsigned int shift = 0;

	for (; byte & 0x80 && shift < 64; shift += 7) {
		byte = cursor_fixed(cursor, 1);
		value |= (byte & 0x7f) << shift;
	}
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* A number in one of the DW_EH_PE encodings. A null pointer stays null. */
static inline uint64_t cursor_encoded(struct cursor *cursor, uint8_t encoding)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? cursor->address : 0;
	bool is_signed = encoding & DW_EH_PE_signed;
	uint64_t value;

	switch (encoding & 7) {
	case DW_EH_PE_uleb128:
		value = cursor_leb128(cursor, is_signed);
		break;
	case DW_EH_PE_udata2:
		value = cursor_fixed(cursor, 2);
		value = is_signed ? (uint64_t)(int16_t)value : value;
		break;
	case DW_EH_PE_udata4:
		value = cursor_fixed(cursor, 4);
		value = is_signed ? (uint64_t)(int32_t)value : value;
		break;
	default:
		value = cursor_fixed(cursor, 8);
	}
	return value ? base + value : 0;
}
