/* The AAPCS64 calling convention. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "arch_abi.h"

#define SLOT_BYTES 8
#define ARGUMENT_REGISTERS 8 /* of each class */
#define MOST_MEMBERS 4

/* DWARF's numbers. */
enum {
	X0,
	V0 = 64
};

static struct capture_step register_step(unsigned number)
{
	return (struct capture_step){ number < V0 ? CAPTURE_REGISTER : CAPTURE_FLOAT_REGISTER,
				      .from = number };
}

struct capture_step abi_stack_word(unsigned index)
{
	return (struct capture_step){ CAPTURE_STACK, .from = (index + 1) * SLOT_BYTES };
}

struct capture_step abi_result_register(enum abi_class class, unsigned index)
{
	return register_step((class == ABI_INTEGER ? X0 : V0) + index);
}

struct capture_step abi_nth_argument(enum abi_class class, unsigned index)
{
	if (index < ARGUMENT_REGISTERS)
		return abi_result_register(class, index);
	return abi_stack_word((index - ARGUMENT_REGISTERS) * (class == ABI_LONG_DOUBLE ? 2 : 1));
}

bool abi_nth_go_argument(unsigned index, struct capture_step *step)
{
	*step = abi_nth_argument(ABI_INTEGER, index);
	return index < ARGUMENT_REGISTERS;
}

/* Whether it is one to four floats or vectors of one kind, each of which gets a register. */
static bool is_homogeneous(const struct abi_type *type)
{
	const struct abi_scalar *first = type->scalars;

	if (!type->count || type->count > MOST_MEMBERS || first->class == ABI_INTEGER ||
	    type->size != type->count * first->size)
		return false;
	for (size_t i = 1; i < type->count; i++)
		if (type->scalars[i].class != first->class || type->scalars[i].size != first->size)
			return false;
	return true;
}

static bool goes_by_address(const struct abi_type *type)
{
	return type->by_reference || (type->size > 2 * SLOT_BYTES && !is_homogeneous(type));
}

static struct abi_place in_one_piece(struct capture_step step, uint32_t size)
{
	return (struct abi_place){ .count = 1, .pieces = { { step, 0, size } } };
}

/* Once a value finds too few registers of its class, no later one gets any. */
static struct abi_place place_directly(struct abi_call *call, const struct abi_type *type)
{
	bool in_floats = is_homogeneous(type);
	unsigned *used = in_floats ? &call->floats : &call->integers;
	uint32_t piece_bytes = in_floats ? type->scalars->size : SLOT_BYTES;
	uint32_t align = type->align > SLOT_BYTES ? 2 * SLOT_BYTES : SLOT_BYTES;
	struct abi_place place = { .count = howmany(type->size, piece_bytes) };

	if (!in_floats)
		*used = roundup(*used, align / SLOT_BYTES);
	if (*used + place.count > ARGUMENT_REGISTERS) {
		*used = ARGUMENT_REGISTERS;
		call->stack_bytes = roundup(call->stack_bytes, align);
		place = in_one_piece(abi_stack_word(call->stack_bytes / SLOT_BYTES), type->size);
		call->stack_bytes += roundup(type->size, SLOT_BYTES);
		return place;
	}
	for (uint32_t i = 0; i < place.count; i++)
		place.pieces[i] =
			(struct abi_piece){ abi_result_register(in_floats ? ABI_FLOAT : ABI_INTEGER,
								(*used)++),
					    i * piece_bytes, piece_bytes };
	return place;
}

struct abi_place abi_place_result(struct abi_call *call, const struct abi_type *type)
{
	struct abi_place place = in_one_piece(register_step(ABI_KEPT_REGISTER), SLOT_BYTES);

	(void)call;
	place.indirect = true;
	return goes_by_address(type) ? place : place_directly(&(struct abi_call){ 0 }, type);
}

struct abi_place abi_place_argument(struct abi_call *call, const struct abi_type *type)
{
	static const struct abi_type address = { SLOT_BYTES, SLOT_BYTES, .count = 0 };
	struct abi_place place = place_directly(call, goes_by_address(type) ? &address : type);

	place.indirect = goes_by_address(type);
	return place;
}

bool abi_register_by_number(unsigned dwarf_number, struct capture_step *step)
{
	*step = register_step(dwarf_number);
	return dwarf_number <= ARGUMENT_REGISTERS || dwarf_number - V0 < ARGUMENT_REGISTERS;
}

bool abi_register_by_name(const char *name, struct capture_step *step)
{
	int letter = tolower((unsigned char)name[0]);

	return strlen(name) == 2 && strchr("xwsdqv", letter) && isdigit((unsigned char)name[1]) &&
	       abi_register_by_number((strchr("xw", letter) ? X0 : V0) + name[1] - '0', step);
}
