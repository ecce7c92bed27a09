/* Makes types, and places a signature's values by the calling convention. */
#include "user/values/type.h"

#include <sys/param.h>

#define STD_STRING_BYTES 32
#define LONG_DOUBLE_BYTES 16

/* Rust passes anything larger by reference. */
#define RUST_DIRECT_BYTES (2 * POINTER_BYTES)

struct type *type_create(struct type_pool *pool, enum type_kind kind, uint32_t size)
{
	struct type *type = must_calloc(1, sizeof(*type));

	*type = (struct type){ .kind = kind, .name = "", .size = size, .align = MAX(size, 1) };
	array_push(&pool->types, type);
	return type;
}

struct type *type_scalar(struct type_pool *pool, enum value_type format, uint32_t size)
{
	struct type *type = type_create(pool, TYPE_SCALAR, size);

	type->format = format;
	type->is_signed = format == VALUE_SIGNED;
	return type;
}

struct type *type_long_double(struct type_pool *pool)
{
	struct type *type = type_scalar(pool, VALUE_FLOAT, LONG_DOUBLE_BYTES);

	type->is_long_double = true;
	return type;
}

struct type *type_std_string(struct type_pool *pool)
{
	struct type *type = type_create(pool, TYPE_TEXT, STD_STRING_BYTES);

	type->name = "s";
	type->align = type->length_at = POINTER_BYTES;
	type->by_reference = true;
	return type;
}

struct type *type_pointer_to(struct type_pool *pool, const struct type *target)
{
	struct type *type = type_scalar(pool, VALUE_SYMBOL, POINTER_BYTES);

	if (target && target->kind == TYPE_TEXT)
		type->kind = TYPE_TEXT_POINTER;
	if (target && target->kind == TYPE_SCALAR && target->format == VALUE_CHAR &&
	    target->size == 1)
		type->kind = TYPE_C_STRING;
	type->element = target;
	return type;
}

void *type_pool_keep(struct type_pool *pool, void *memory)
{
	array_push(&pool->others, memory);
	return memory;
}

void type_pool_free(struct type_pool *pool)
{
	array_for_each(type, &pool->types) {
		array_free(&(*type)->members);
		array_free(&(*type)->names);
		free(*type);
	}
	array_for_each(memory, &pool->others)
		free(*memory);
	array_free(&pool->types);
	array_free(&pool->others);
}

uint8_t parameter_number(const struct parameter *parameter)
{
	const struct capture_step *step = &parameter->place.pieces->step;

	if (parameter->place.count != 1 || parameter->type->kind != TYPE_SCALAR)
		return 0;
	if (parameter->position)
		return parameter->position;
	for (unsigned index = 0; index < UINT8_MAX; index++) {
		struct capture_step nth = abi_nth_argument(ABI_INTEGER, index);

		if (nth.action == step->action && nth.from == step->from)
			return (uint8_t)(index + 1);
		if (nth.action != CAPTURE_REGISTER && nth.action != step->action)
			break;
	}
	return 0;
}

static bool add_scalar(struct abi_type *abi, uint64_t offset, uint32_t size, enum abi_class class)
{
	/* The members of a union, or the variants of an enum, often agree. */
	for (const struct abi_scalar *at = abi->scalars; at < abi->scalars + abi->count; at++)
		if (at->offset == offset && at->size == size && at->class == class)
			return true;
	if (abi->count == ABI_SCALAR_LIMIT || offset + size > ABI_REGISTER_BYTES)
		return false;
	abi->scalars[abi->count++] = (struct abi_scalar){ offset, size, class };
	return true;
}

static bool add_scalars(struct abi_type *abi, const struct type *type, uint64_t offset)
{
	bool known = type->kind != TYPE_UNKNOWN;

	if (type->kind == TYPE_ARRAY && !type->is_vector) {
		for (uint32_t at = 0; known && type->element->size && at < type->size;
		     at += type->element->size)
			known = add_scalars(abi, type->element, offset + at);
	} else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION ||
		   type->kind == TYPE_TEXT) {
		array_for_each(member, &type->members)
			known = known &&
				(member->bit_size ?
					 add_scalar(
						 abi, offset + member->offset,
						 howmany(member->bit_offset + member->bit_size, 8),
						 ABI_INTEGER) :
					 add_scalars(abi, member->type, offset + member->offset));
	} else if (known && type->size) {
		bool is_float = type->is_vector || type->format == VALUE_FLOAT;

		abi->is_packed |= offset % type->size != 0;
		known = add_scalar(abi, offset, type->size,
				   type->is_long_double ? ABI_LONG_DOUBLE :
				   is_float		? ABI_FLOAT :
							  ABI_INTEGER);
	}
	return known;
}

bool type_for_abi(const struct type *type, struct abi_type *abi)
{
	*abi = (struct abi_type){ type->size, type->align, type->by_reference, type->is_complex,
				  .count = 0 };
	/* Whether a wider vector has a register depends on how its caller was compiled. */
	if (type->kind == TYPE_UNKNOWN || (type->is_vector && type->size > 2 * POINTER_BYTES))
		return false;
	if (type->by_reference || type->size > ABI_REGISTER_BYTES)
		return true;
	if (add_scalars(abi, type, 0))
		return true;
	abi->count = 0; /* this large, only a few floats could have had registers */
	return type->size > 2 * POINTER_BYTES;
}

void signature_place(struct signature *signature)
{
	struct abi_call call = { 0 };
	struct abi_type abi;

	if (signature->result.type) {
		if (!type_for_abi(signature->result.type, &abi))
			return;
		signature->result.place = abi_place_result(&call, &abi);
	}
	array_for_each(argument, &signature->arguments) {
		if (!type_for_abi(argument->type, &abi))
			return;
		argument->place = abi_place_argument(&call, &abi);
	}
}

/* One or two scalars travel each by itself. Other small values differ from one rustc to the next.
 */
static bool place_for_rust(struct abi_call *call, struct parameter *parameter, bool is_result)
{
	const struct type *type = parameter->type;
	unsigned used[ABI_LONG_DOUBLE + 1] = { 0 };
	struct abi_type abi;

	if (!type_for_abi(type, &abi) || type->is_vector)
		return false;
	if (abi.count == 2 && abi.scalars[0].offset > abi.scalars[1].offset) {
		struct abi_scalar lower = abi.scalars[1];

		abi.scalars[1] = abi.scalars[0];
		abi.scalars[0] = lower;
	}
	if (type->size > RUST_DIRECT_BYTES) {
		abi.by_reference = true;
		parameter->place = (is_result ? abi_place_result : abi_place_argument)(call, &abi);
		/* Beside a 128-bit number, even this may be a pair. */
		return type->align <= POINTER_BYTES;
	}
	if (type->is_blob || abi.count > 2 || type->align > POINTER_BYTES ||
	    (abi.count == 2 && abi.scalars[0].offset + abi.scalars[0].size > abi.scalars[1].offset))
		return !type->size;
	for (const struct abi_scalar *at = abi.scalars; at < abi.scalars + abi.count; at++) {
		const struct abi_type alone = { at->size, at->size, .count = 1,
						.scalars = { { 0, at->size, at->class } } };
		struct capture_step step =
			is_result ? abi_result_register(at->class, used[at->class]++) :
				    abi_place_argument(call, &alone).pieces->step;

		parameter->place.pieces[parameter->place.count++] =
			(struct abi_piece){ step, at->offset, at->size };
	}
	return true;
}

void signature_place_for_rust(struct signature *signature)
{
	struct parameter *result = &signature->result;
	struct abi_call call = { 0 };

	/* A result of over one word may go through memory, which would shift the arguments. */
	if (result->type && !place_for_rust(&call, result, true)) {
		result->place.count = 0;
		if (result->type->size > POINTER_BYTES || result->type->kind == TYPE_UNKNOWN)
			return;
	}
	array_for_each(argument, &signature->arguments) {
		if (!place_for_rust(&call, argument, false)) {
			argument->place.count = 0;
			return;
		}
	}
}
