/* Writes and reads numbers and strings in memory. Failures stick, so callers check once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/likely.h"

/* All zeroes is an empty buffer. */
struct bytes {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed; /* memory ran out */
};

/* Makes room for @more bytes after the present ones. */
bool bytes_reserve(struct bytes *bytes, size_t more);
void bytes_free(struct bytes *bytes);

/* Grows to at least @size bytes. The new ones are zero. */
bool bytes_extend(struct bytes *bytes, size_t size);

#define LEB128_BYTES_LIMIT 10

/* Writes a number where there is room for it, and returns its end. */
static inline uint8_t *put_leb128(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at++ = (uint8_t)number;
	return at;
}

void bytes_put(struct bytes *bytes, const void *data, size_t size);
void bytes_put_number(struct bytes *bytes, uint64_t number);
void bytes_put_string(struct bytes *bytes, const char *text);

/* A buffer may serve as an array. */
#define BYTES_ITEMS(bytes, type) ((type *)(void *)(bytes)->data)
#define BYTES_COUNT(bytes, type) ((bytes)->size / sizeof(type))

struct scanner {
	const uint8_t *at;
	size_t left;
	bool failed; /* the data ended early */
};

static inline struct scanner scanner_of(const struct bytes *bytes)
{
	return (struct scanner){ .at = bytes->data, .left = bytes->size };
}

/* After a failure these give 0, "" and nothing. */
uint64_t scan_long_number(struct scanner *scanner);
const char *scan_string(struct scanner *scanner);

static inline uint64_t scan_number(struct scanner *scanner)
{
	if (!scanner->left || *scanner->at >= 0x80)
		return scan_long_number(scanner);
	scanner->left--;
	return *scanner->at++;
}

static inline struct scanner scan_part(struct scanner *scanner, uint64_t size)
{
	struct scanner part = { .at = scanner->at, .left = size };

	if (size > scanner->left || !scanner->at)
		return *scanner = (struct scanner){ .failed = true };
	scanner->at += size;
	scanner->left -= size;
	return part;
}
