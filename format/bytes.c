/* Growing buffers, LEB128 numbers and NUL-terminated strings. */
#include "format/bytes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define STRING_BYTES_LIMIT (1u << 20)

bool bytes_reserve(struct bytes *bytes, size_t more)
{
	size_t capacity;
	uint8_t *data;

	if (bytes->data && more <= bytes->capacity - bytes->size)
		return true;
	capacity = MAX(bytes->size + more, 2 * bytes->capacity + 16);
	/* Trying again for each of a million small additions would take minutes. */
	data = bytes->failed ? NULL : realloc(bytes->data, capacity);
	if (!data) {
		bytes->failed = true;
		return false;
	}
	bytes->data = data;
	bytes->capacity = capacity;
	return true;
}

void bytes_free(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){ 0 };
}

bool bytes_extend(struct bytes *bytes, size_t size)
{
	if (size <= bytes->size)
		return true;
	if (!bytes_reserve(bytes, size - bytes->size))
		return false;
	memset(bytes->data + bytes->size, 0, size - bytes->size);
	bytes->size = size;
	return true;
}

void bytes_put(struct bytes *bytes, const void *data, size_t size)
{
	if (!size || !bytes_reserve(bytes, size))
		return;
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

void bytes_put_number(struct bytes *bytes, uint64_t number)
{
	if (bytes_reserve(bytes, LEB128_BYTES_LIMIT))
		bytes->size = (size_t)(put_leb128(bytes->data + bytes->size, number) - bytes->data);
}

void bytes_put_string(struct bytes *bytes, const char *text)
{
	if (text)
		bytes_put(bytes, text, strnlen(text, STRING_BYTES_LIMIT));
	bytes_put(bytes, "", 1);
}

uint64_t scan_long_number(struct scanner *scanner)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && scanner->left; shift += 7) {
		uint8_t byte = *scanner->at++;

		scanner->left--;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	*scanner = (struct scanner){ .failed = true };
	return 0;
}

const char *scan_string(struct scanner *scanner)
{
	size_t length = scanner->left ? strnlen((const char *)scanner->at, scanner->left) : 0;
	struct scanner text = scan_part(scanner, length + 1);

	return text.failed ? "" : (const char *)text.at;
}
