/* The wire format of protocol buffers, whose numbers are those of the trace file. */
#include "user/output/dump/protobuf.h"

#include <endian.h>

#include "user/base/message.h"
#include "user/output/escape.h"

void proto_grow(struct bytes *message, size_t size)
{
	if (!bytes_reserve(message, size))
		die_of_no_memory();
}

void proto_double(struct bytes *message, unsigned field, double number)
{
	const union {
		double number;
		uint64_t bits;
	} both = { number };
	const uint64_t bits = htole64(both.bits);

	bytes_put_number(message, field << 3 | WIRE_EIGHT_BYTES);
	bytes_put(message, &bits, sizeof(bits));
}

void proto_item(struct bytes *list, uint64_t number)
{
	const uint8_t *end = put_leb128(proto_room(list, LEB128_BYTES_LIMIT), number);

	list->size = (size_t)(end - list->data);
}

void proto_string(struct bytes *message, unsigned field, const char *text)
{
	const size_t start = proto_begin(message, field), length = strlen(text);
	char *at = (char *)proto_room(message, length * ESCAPED_BYTES_LIMIT + 1);

	message->size += (size_t)(put_escaped_text(at, text, length, &plain_escaping) - at);
	proto_end(message, start);
}

void proto_end_long(struct bytes *message, size_t start)
{
	const size_t size = message->size - start;
	size_t more = 0;

	for (size_t rest = size >> 7; rest; rest >>= 7)
		more++;
	proto_room(message, more);
	memmove(message->data + start + more, message->data + start, size);
	message->size += more;
	put_leb128(message->data + start - 1, size);
}
