/* Reads a set of values back, field by field. */
#pragma once

#include <string.h>

#include "format/likely.h"
#include "format/value.h"

/* One field's value, read back. */
struct value {
	const struct value_field *field;
	bool missing; /* the words ended before it */
	enum string_state state;
	uint64_t number; /* without its sign extended; or the address of a symbol or a bad string */
	const uint8_t *bytes; /* of a number, a string or a symbol's name */
	size_t length;
};

struct value_reader {
	const struct value_field *field;
	const struct value_field *end;
	const uint32_t *words;
	size_t words_left;
};

static inline struct value_reader value_reader_of(const struct value_shape *shape,
						  const uint32_t *words, size_t count)
{
	const struct value_field *end = shape->fields ? shape->fields + shape->field_count : NULL;

	return (struct value_reader){ shape->fields, end, words, count };
}

/*
 * Starts @reader on the set at @*first, whose words go to @words, and moves @*first past it.
 * Returns its shape, or NULL if no set stands there.
 */
static inline const struct value_shape *values_next_set(const struct value_shape *shapes,
							const struct event **first,
							const struct event *end,
							uint32_t words[VALUE_WORD_LIMIT],
							struct value_reader *reader)
{
	const struct event *event = *first;
	const struct value_shape *shape;
	size_t count = 0;

	if (event >= end || event->kind != EVENT_VALUES)
		return NULL;
	shape = &shapes[event++->value];
	while (event < end && event->kind == EVENT_WORD && count < VALUE_WORD_LIMIT)
		words[count++] = event++->value;
	*first = event;
	*reader = value_reader_of(shape, words, count);
	return shape;
}

static inline void value_take_bytes(struct value_reader *reader, struct value *value, size_t size)
{
	size_t words = (size + sizeof(uint32_t) - 1) / sizeof(uint32_t);

	if (unlikely(words > reader->words_left)) {
		value->missing = true;
		words = reader->words_left;
	}
	value->bytes = (const uint8_t *)reader->words;
	value->length = value->missing ? 0 : size;
	reader->words += words;
	reader->words_left -= words;
}

static inline uint64_t value_take_number(struct value_reader *reader, struct value *value,
					 size_t size)
{
	uint64_t number = 0;

	value_take_bytes(reader, value, size);
	if (!value->length)
		return 0;
	/* Copies of a fixed size are single loads. */
	if (size > sizeof(uint32_t))
		memcpy(&number, value->bytes, sizeof(number));
	else
		memcpy(&number, value->bytes, sizeof(uint32_t));
	return size < sizeof(number) ? number & ((UINT64_C(1) << 8 * size) - 1) : number;
}

static inline void value_take_string(struct value_reader *reader, struct value *value)
{
	uint64_t head = value_take_number(reader, value, sizeof(uint32_t));

	value->state = head & ((1u << STRING_STATE_BITS) - 1);
	if (value->state == STRING_UNREADABLE)
		value->number = value_take_number(reader, value, sizeof(value->number));
	value_take_bytes(reader, value, head >> STRING_STATE_BITS);
}

/* Gives every field in turn, members too. Returns false after the last. */
static inline bool value_next(struct value_reader *reader, struct value *value)
{
	const struct value_field *field = reader->field;

	if (field == reader->end)
		return false;
	reader->field++;
	*value = (struct value){ .field = field };
	if (field->type < VALUE_STRING)
		value->number = value_take_number(reader, value, field->size);
	if (field->type == VALUE_SYMBOL)
		value->number = value_take_number(reader, value, sizeof(value->number));
	if (field->type >= VALUE_STRING && field->type <= VALUE_SYMBOL)
		value_take_string(reader, value);
	return true;
}

/* The number with its sign extended. */
static inline int64_t value_signed(const struct value *value)
{
	size_t size = value->field->size;
	unsigned spare = size && size < sizeof(value->number) ? 64 - 8 * size : 0;

	return (int64_t)(value->number << spare) >> spare;
}
