/* The words of strings, symbols and wide numbers, both ways. */
#include "format/value.h"

#include <string.h>
#include <sys/param.h>

/* A string's first word holds its state below its length. */
#define STATE_BITS 2
#define WORD_BYTES sizeof(uint32_t)

void values_put_bytes(struct values *values, const void *bytes, size_t size)
{
	const size_t words = MIN(howmany(size, WORD_BYTES), VALUE_WORD_LIMIT - values->count);

	if (!words)
		return;
	values->words[values->count + words - 1] = 0;
	memcpy(values->words + values->count, bytes, MIN(size, words * WORD_BYTES));
	values->count += words;
}

void values_put_string(struct values *values, const void *text, size_t length, bool cut)
{
	size_t room = (VALUE_WORD_LIMIT - MIN(values->count + 1, VALUE_WORD_LIMIT)) * WORD_BYTES;

	cut |= length > room;
	length = MIN(length, room);
	values_put_word(values, (uint32_t)length << STATE_BITS | (cut ? STRING_CUT : STRING_WHOLE));
	values_put_bytes(values, text, length);
}

void values_put_no_string(struct values *values, uint64_t address)
{
	values_put_word(values, address ? STRING_UNREADABLE : STRING_NULL);
	if (address)
		values_put_number(values, address, sizeof(address));
}

static void take_bytes(struct value_reader *reader, struct value *value, size_t size)
{
	size_t words = howmany(size, WORD_BYTES);

	value->missing |= words > reader->words_left;
	words = MIN(words, reader->words_left);
	value->bytes = (const uint8_t *)reader->words;
	value->length = value->missing ? 0 : size;
	reader->words += words;
	reader->words_left -= words;
}

static uint64_t take_number(struct value_reader *reader, struct value *value, size_t size)
{
	uint64_t number = 0;

	take_bytes(reader, value, size);
	if (value->length)
		memcpy(&number, value->bytes, MIN(value->length, sizeof(number)));
	return number;
}

static void take_string(struct value_reader *reader, struct value *value)
{
	uint64_t head = take_number(reader, value, WORD_BYTES);

	value->state = head & ((1u << STATE_BITS) - 1);
	if (value->state == STRING_UNREADABLE)
		value->number = take_number(reader, value, sizeof(value->number));
	take_bytes(reader, value, head >> STATE_BITS);
}

bool value_next(struct value_reader *reader, struct value *value)
{
	const struct value_field *field = reader->field;

	if (field == reader->end)
		return false;
	reader->field++;
	*value = (struct value){ .field = field };
	if (field->type < VALUE_STRING)
		value->number = take_number(reader, value, field->size);
	if (field->type == VALUE_SYMBOL)
		value->number = take_number(reader, value, sizeof(value->number));
	if (field->type >= VALUE_STRING && field->type <= VALUE_SYMBOL)
		take_string(reader, value);
	return true;
}

int64_t value_signed(const struct value *value)
{
	size_t size = value->field->size;
	unsigned spare = size && size < sizeof(value->number) ? 64 - 8 * size : 0;

	return (int64_t)(value->number << spare) >> spare;
}
