/* Where the calling convention puts arguments and results, as the steps that capture them. */
#pragma once

#include "cpu.h"
#include "format/capture.h"

#define ABI_SCALAR_LIMIT 32
#define ABI_PIECE_LIMIT 4

#define ABI_CFA_ABOVE_SLOT 8

enum abi_class {
	ABI_INTEGER,
	ABI_FLOAT, /* or a vector */
	ABI_LONG_DOUBLE,
};

struct abi_type {
	uint32_t size;
	uint32_t align;
	bool by_reference; /* the language never copies it bit by bit */
	bool is_complex;
	bool is_packed; /* a scalar is not aligned */
	size_t count;
	struct abi_scalar {
		uint8_t offset;
		uint8_t size;
		uint8_t class;
	} scalars[ABI_SCALAR_LIMIT];
};

/* With no pieces, it is nowhere. */
struct abi_place {
	bool indirect; /* the one piece is its address */
	size_t count;
	struct abi_piece {
		struct capture_step step; /* a register or the stack; the size is left open */
		uint32_t offset; /* in the value */
		uint32_t size;
	} pieces[ABI_PIECE_LIMIT];
};

/* What a call has used up. Starts as zeroes. */
struct abi_call {
	unsigned integers;
	unsigned floats;
	uint32_t stack_bytes;
};

/* The result comes first, since it may take an argument's register. */
struct abi_place abi_place_result(struct abi_call *call, const struct abi_type *type);
struct abi_place abi_place_argument(struct abi_call *call, const struct abi_type *type);

/* The register of the result's scalar @index, counted within its class. */
struct capture_step abi_result_register(enum abi_class class, unsigned index);

/* Argument @index of its class, from 0, as if the call had none of any other. */
struct capture_step abi_nth_argument(enum abi_class class, unsigned index);

/* The same in Go's own convention, for integers. Returns false if it is not captured. */
bool abi_nth_go_argument(unsigned index, struct capture_step *step);

/* Word @index of those that are passed on the stack, from 0. */
struct capture_step abi_stack_word(unsigned index);

/* These return false unless arguments can lie in that register. */
bool abi_register_by_name(const char *name, struct capture_step *step);
bool abi_register_by_number(unsigned dwarf_number, struct capture_step *step);
