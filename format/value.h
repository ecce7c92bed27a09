/*
 * Values: arguments, results and the details of a mark. They follow the push, pop or mark that owns
 * them, as an EVENT_VALUES that names their shape and an EVENT_WORD for every four bytes. An owner
 * may have several. A batch of events may end anywhere among them.
 */
#pragma once

#include <stddef.h>

#include "format/capture.h"
#include "format/event.h"

#define VALUE_WORD_LIMIT 1024 /* after one EVENT_VALUES */
#define VALUE_EVENT_LIMIT (1 + VALUE_WORD_LIMIT)
#define VALUE_NESTING_LIMIT 8

/* A string's first word holds its state below its length. */
#define STRING_STATE_BITS 2

enum shape_role {
	SHAPE_ARGUMENTS, /* f(1, "two") */
	SHAPE_RESULT, /* = 3 */
	SHAPE_DETAILS, /* name=value, in a comment */
	SHAPE_CALL_SITE, /* one VALUE_LABEL: where the call was made */
	SHAPE_HIDDEN, /* arguments that only a filter's condition asked for */
	SHAPE_ROLES
};

enum value_type {
	/* Numbers of 1, 2, 4, 8 or 16 bytes, each padded to whole words. */
	VALUE_INTEGER, /* signed; in decimal if it is small, else in hex */
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_HEX,
	VALUE_OCTAL,
	VALUE_CHAR,
	VALUE_BOOL,
	VALUE_FLOAT, /* 4 or 8 bytes; 10 for 80-bit extended; 16 for IEEE's binary128 */
	VALUE_POINTER,
	VALUE_ENUM, /* one of the names; else, if they make it up, several; else the number */
	VALUE_FLAGS, /* the names that make it up, and the rest in hex */
	VALUE_DIFFERENCE, /* signed, shown with its sign; the text is its unit */
	VALUE_SYSCALL_RESULT, /* signed; from -4095 to -1 it is shown with the error's name */

	VALUE_STRING, /* see values_put_string() */
	VALUE_TEXT, /* the same, shown without quotes */
	VALUE_SYMBOL, /* a pointer that may have a name: see values_put_symbol() */

	/* These take no words themselves. */
	VALUE_STRUCT, /* its members are the next fields; the text is its type's name */
	VALUE_LABEL, /* the text stands for a value */
	VALUE_TYPES
};

struct value_name {
	const char *name;
	uint64_t value;
};

/* A writer may leave strings NULL, which a reader gets as "". */
struct value_field {
	const char *name;
	const char *text; /* of a string: a suffix, such as the s of "text"s */
	uint8_t type;
	uint8_t size; /* of a number */
	uint8_t argument; /* N, if this is what argN means; else 0 */
	uint16_t members; /* of a struct, not counting theirs */
	uint32_t name_count;
	const struct value_name *names;
};

struct value_shape {
	uint32_t role;
	uint32_t field_count; /* with all members */
	const struct value_field *fields;
};

static inline bool event_is_attached(uint32_t kind)
{
	return kind == EVENT_VALUES || kind == EVENT_WORD;
}

/* Stores a set as events, and returns how many those are. */
static inline size_t values_spell(struct event *events, uint64_t time_ns, uint32_t shape,
				  const uint32_t *words, size_t count)
{
	events[0] = (struct event){ time_ns, EVENT_VALUES, shape };
	for (size_t at = 0; at < count; at++)
		events[1 + at] = (struct event){ time_ns, EVENT_WORD, words[at] };
	return 1 + count;
}

/* Turns values into words. What would pass VALUE_WORD_LIMIT is left out; readers show a ?. */
struct values {
	uint32_t shape;
	size_t count;
	uint32_t *words;
	uint32_t own_room[VALUE_WORD_LIMIT];
};

/* As values_begin(), but the words go straight to @room, which holds VALUE_WORD_LIMIT. */
static inline void values_begin_in(struct values *values, uint32_t *room, uint32_t shape)
{
	values->shape = shape;
	values->count = 0;
	values->words = room;
}

/* Then put one value for each of the shape's fields that takes words, in order. */
static inline void values_begin(struct values *values, uint32_t shape)
{
	values_begin_in(values, values->own_room, shape);
}

static inline void values_put_word(struct values *values, uint32_t word)
{
	if (values->count < VALUE_WORD_LIMIT)
		values->words[values->count++] = word;
}

/* @size is the field's, up to 8. */
static inline void values_put_number(struct values *values, uint64_t number, size_t size)
{
	values_put_word(values, (uint32_t)(size < 4 ? number & ((1u << 8 * size) - 1) : number));
	if (size > 4)
		values_put_word(values, (uint32_t)(number >> 32));
}

/* A number of any size, such as a float, as it lies in memory. */
void values_put_bytes(struct values *values, const void *bytes, size_t size);

/* Any bytes. @cut says that the string goes on after them. */
void values_put_string(struct values *values, const void *text, size_t length, bool cut);

/* In place of a string: a null pointer if @address is 0, else one that could not be read. */
void values_put_no_string(struct values *values, uint64_t address);

/* @symbol is as in the symbol table, or NULL. */
static inline void values_put_symbol(struct values *values, uint64_t address, const char *symbol)
{
	values_put_number(values, address, sizeof(address));
	if (symbol)
		values_put_string(values, symbol, __builtin_strlen(symbol), false);
	else
		values_put_word(values, 0);
}
