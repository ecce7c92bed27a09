/* Types and signatures, whether they come from DWARF, from a prototype or from the command line. */
#pragma once

#include "arch_abi.h"
#include "format/value.h"
#include "user/base/memory.h"

#define POINTER_BYTES 8

enum type_kind {
	TYPE_UNKNOWN, /* not even how it is passed */
	TYPE_VOID,
	TYPE_SCALAR,
	TYPE_C_STRING,
	TYPE_TEXT, /* a struct with a pointer and a length, such as std::string */
	TYPE_TEXT_POINTER, /* to one of those, which is its element */
	TYPE_STRUCT,
	TYPE_UNION, /* its members only decide how it is passed */
	TYPE_ARRAY,
};

struct member {
	const char *name;
	const struct type *type;
	uint32_t offset;
	uint8_t bit_offset;
	uint8_t bit_size; /* 0 unless it is a bit field */
};

struct type {
	enum type_kind kind;
	enum value_type format; /* of a scalar */
	const char *name; /* of a struct or a union; of a text, its suffix */
	uint32_t size;
	uint32_t align;
	bool by_reference;
	bool is_signed;
	bool is_long_double;
	bool is_complex;
	bool is_vector;
	bool is_blob; /* it is or holds an array or a union, which Rust never passes as scalars */

	const struct type *element;
	uint32_t pointer_at, length_at; /* in a text */
	ARRAY(struct member) members;
	ARRAY(struct value_name) names;
};

struct parameter {
	const struct type *type;
	struct abi_place place;
	bool is_constant; /* the compiler has built this value into the function */
	uint64_t constant;
	uint8_t position; /* N, if it was asked for as argN with no place; else 0 */
};

static inline struct parameter parameter_at(const struct type *type, struct capture_step step)
{
	return (struct parameter){ type,
				   .place = { .count = 1, .pieces = { { step, 0, type->size } } } };
}

/* N, if argN means this very value; or 0. */
uint8_t parameter_number(const struct parameter *parameter);

/* All zeroes is one of which nothing is known. */
struct signature {
	ARRAY(struct parameter) arguments;
	struct parameter result; /* its type is NULL if there is none */
};

/* Owns types, and any other memory that must last as long as they do. Starts as zeroes. */
struct type_pool {
	ARRAY(struct type *) types;
	ARRAY(void *) others;
};

struct type *type_create(struct type_pool *pool, enum type_kind kind, uint32_t size);
struct type *type_scalar(struct type_pool *pool, enum value_type format, uint32_t size);
struct type *type_long_double(struct type_pool *pool);

/* libstdc++'s, for where no DWARF describes it. */
struct type *type_std_string(struct type_pool *pool);
struct type *type_pointer_to(struct type_pool *pool, const struct type *target);

void *type_pool_keep(struct type_pool *pool, void *memory);
void type_pool_free(struct type_pool *pool);

/* Returns false if some part of it is unknown. */
bool type_for_abi(const struct type *type, struct abi_type *abi);

/* Places them as C does. Whatever follows a type that is unknown is nowhere. */
void signature_place(struct signature *signature);

/* The same for Rust's own convention, as far as that is certain. */
void signature_place_for_rust(struct signature *signature);
