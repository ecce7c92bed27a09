/* The System V calling convention: a value is cut into eightbytes, and each gets a class. */
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "arch_abi.h"

#define EIGHTBYTE 8
#define INTEGER_ARGUMENTS 6
#define FLOAT_ARGUMENTS 8

/* DWARF's numbers. */
enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	R8 = 8,
	R9,
	R10,
	R11,
	XMM0 = 17,
	ST0 = 33
};

static const struct {
	const char *name;
	uint8_t number;
} integer_registers[INTEGER_ARGUMENTS] = {
	{ "rdi", RDI }, { "rsi", RSI }, { "rdx", RDX }, { "rcx", RCX }, { "r8", R8 }, { "r9", R9 },
};

/* When two meet in one eightbyte, the later wins, but for those of the x87. */
enum class {
	NO_CLASS,
	SSE_UP,
	SSE,
	X87_UP,
	X87,
	INTEGER,
	MEMORY
};

static enum class merge(enum class a, enum class b) {
	enum class low = MIN(a, b),
	high = MAX(a, b);

		return low != NO_CLASS && low != high && (high == X87 || high == X87_UP) ? MEMORY :
											   high;
}

/* Returns false if the value goes in memory. */
static bool classify(const struct abi_type *type, enum class classes[2])
{
	static const enum class by_scalar[][2] = {
		[ABI_INTEGER] = { INTEGER, INTEGER },
		[ABI_FLOAT] = { SSE, SSE_UP },
		[ABI_LONG_DOUBLE] = { X87, X87_UP },
	};

	classes[0] = classes[1] = NO_CLASS;
	if (type->size > 2 * EIGHTBYTE || type->is_packed)
		return false;
	for (const struct abi_scalar *at = type->scalars; at < type->scalars + type->count; at++) {
		size_t first = at->offset / EIGHTBYTE;
		size_t last = (at->offset + MAX(at->size, 1) - 1) / EIGHTBYTE;

		for (size_t i = first; i <= last && i < 2; i++)
			classes[i] = merge(classes[i], by_scalar[at->class][i - first]);
	}
	if (classes[1] == SSE_UP && classes[0] != SSE)
		classes[1] = SSE;
	return classes[0] != MEMORY && classes[1] != MEMORY &&
	       (classes[1] == X87_UP) == (classes[0] == X87);
}

static struct capture_step register_step(unsigned number)
{
	return (struct capture_step){ number < XMM0 ? CAPTURE_REGISTER : CAPTURE_FLOAT_REGISTER,
				      .from = number };
}

struct capture_step abi_stack_word(unsigned index)
{
	return (struct capture_step){ CAPTURE_STACK, .from = (index + 1) * EIGHTBYTE };
}

struct capture_step abi_nth_argument(enum abi_class class, unsigned index)
{
	unsigned registers = class == ABI_INTEGER ? INTEGER_ARGUMENTS : FLOAT_ARGUMENTS;

	if (class == ABI_LONG_DOUBLE)
		return abi_stack_word(2 * index);
	if (index >= registers)
		return abi_stack_word(index - registers);
	return register_step(class == ABI_INTEGER ? integer_registers[index].number : XMM0 + index);
}

bool abi_nth_go_argument(unsigned index, struct capture_step *step)
{
	static const uint8_t registers[] = { RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11 };

	if (index < sizeof(registers))
		*step = register_step(registers[index]);
	return index < sizeof(registers);
}

struct capture_step abi_result_register(enum abi_class class, unsigned index)
{
	return register_step((class == ABI_INTEGER ? RAX :
			      class == ABI_FLOAT   ? XMM0 :
						     ST0) +
			     index);
}

static void add_piece(struct abi_place *place, struct capture_step step, size_t offset, size_t size)
{
	place->pieces[place->count++] = (struct abi_piece){ step, offset, size };
}

static struct abi_place in_registers(struct abi_call *call, const enum class classes[2],
				     struct capture_step (*nth)(enum abi_class, unsigned))
{
	struct abi_place place = { 0 };

	for (size_t i = 0; i < 2; i++) {
		if (classes[i] == INTEGER)
			add_piece(&place, nth(ABI_INTEGER, call->integers++), i * EIGHTBYTE,
				  EIGHTBYTE);
		else if (classes[i] == SSE)
			add_piece(&place, nth(ABI_FLOAT, call->floats++), i * EIGHTBYTE, EIGHTBYTE);
		else if (classes[i] == X87)
			add_piece(&place, nth(ABI_LONG_DOUBLE, 0), 0, EIGHTBYTE);
		else if (classes[i] != NO_CLASS)
			place.pieces[0].size += EIGHTBYTE;
	}
	return place;
}

struct abi_place abi_place_result(struct abi_call *call, const struct abi_type *type)
{
	struct abi_place place = { 0 };
	enum class classes[2];

	if (type->is_complex && type->scalars->class == ABI_LONG_DOUBLE) {
		add_piece(&place, abi_result_register(ABI_LONG_DOUBLE, 0), 0, type->size / 2);
		add_piece(&place, abi_result_register(ABI_LONG_DOUBLE, 1), type->size / 2,
			  type->size / 2);
		return place;
	}
	if (!type->by_reference && classify(type, classes))
		return in_registers(&(struct abi_call){ 0 }, classes, abi_result_register);
	call->integers++;
	place.indirect = true;
	add_piece(&place, abi_result_register(ABI_INTEGER, 0), 0, EIGHTBYTE);
	return place;
}

struct abi_place abi_place_argument(struct abi_call *call, const struct abi_type *type)
{
	static const struct abi_type address = { EIGHTBYTE, EIGHTBYTE, .count = 1,
						 .scalars = { { 0, EIGHTBYTE, ABI_INTEGER } } };
	const struct abi_type *passed = type->by_reference ? &address : type;
	struct abi_place place = { 0 };
	struct abi_call after = *call;
	enum class classes[2];
	bool fits = classify(passed, classes) && classes[0] != X87;

	if (fits)
		place = in_registers(&after, classes, abi_nth_argument);
	if (fits && after.integers <= INTEGER_ARGUMENTS && after.floats <= FLOAT_ARGUMENTS) {
		*call = after;
	} else {
		call->stack_bytes = roundup(call->stack_bytes, MAX(passed->align, EIGHTBYTE));
		place.count = 0;
		add_piece(&place, abi_stack_word(call->stack_bytes / EIGHTBYTE), 0, passed->size);
		call->stack_bytes += roundup(passed->size, EIGHTBYTE);
	}
	place.indirect = type->by_reference;
	return place;
}

bool abi_register_by_number(unsigned dwarf_number, struct capture_step *step)
{
	*step = register_step(dwarf_number);
	for (size_t i = 0; i < INTEGER_ARGUMENTS; i++)
		if (integer_registers[i].number == dwarf_number)
			return true;
	return dwarf_number - XMM0 < FLOAT_ARGUMENTS;
}

bool abi_register_by_name(const char *name, struct capture_step *step)
{
	for (size_t i = 0; i < INTEGER_ARGUMENTS; i++)
		if (!strcasecmp(integer_registers[i].name, name))
			return abi_register_by_number(integer_registers[i].number, step);
	return strlen(name) == 4 && !strncasecmp(name, "xmm", 3) && name[3] >= '0' &&
	       abi_register_by_number(XMM0 + name[3] - '0', step);
}
