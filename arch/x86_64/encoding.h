/* The numbers in struct encoding. */
#pragma once

#include <string.h>

#include "arch.h"

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};

#define NO_REGISTER 0xff
#define BIT(reg) (1u << (reg))
#define ARGUMENT_REGISTERS (BIT(RDI) | BIT(RSI) | BIT(RDX) | BIT(RCX) | BIT(R8) | BIT(R9))
#define RESULT_REGISTERS (BIT(RAX) | BIT(RDX))
#define KEPT_REGISTERS (BIT(RBX) | BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15))

enum {
	MAP_0F = 0x100,
	MAP_0F38 = 0x200,
	MAP_0F3A = 0x300,
	MAP_VECTOR = 0x400
};

enum opcode {
	OP_PUSH = 0x50, /* plus a register */
	OP_POP = 0x58, /* plus a register */
	OP_ADDRESS_SIZE = 0x67,
	OP_PUSH_32 = 0x68,
	OP_PUSH_8 = 0x6a,
	OP_BRANCH_8 = 0x70, /* plus a condition */
	OP_ARITHMETIC_32 = 0x81,
	OP_ARITHMETIC_8 = 0x83,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_LEA = 0x8d,
	OP_POP_MEMORY = 0x8f,
	OP_NOP = 0x90,
	OP_PUSH_FLAGS = 0x9c,
	OP_POP_FLAGS = 0x9d,
	OP_SET = 0xb8, /* plus a register */
	OP_RETURN_POPPING = 0xc2,
	OP_RETURN = 0xc3,
	OP_SET_32 = 0xc7,
	OP_LEAVE = 0xc9,
	OP_BREAKPOINT = 0xcc,
	OP_INTERRUPT = 0xcd,
	OP_LOOP = 0xe0, /* to 0xe3, which is jrcxz */
	OP_CALL = 0xe8,
	OP_JUMP = 0xe9,
	OP_JUMP_8 = 0xeb,
	OP_HALT = 0xf4,
	OP_INDIRECT = 0xff,
	OP_SYSCALL = MAP_0F | 0x05,
	OP_UD2 = MAP_0F | 0x0b,
	OP_ENDBR = MAP_0F | 0x1e,
	OP_LONG_NOP = MAP_0F | 0x1f,
	OP_BRANCH = MAP_0F | 0x80, /* plus a condition */
	OP_UD1 = MAP_0F | 0xb9,
};

/* Some opcodes are told apart by the ModRM byte's register field. */
enum {
	ARITHMETIC_ADD = 0,
	ARITHMETIC_SUB = 5
};
enum {
	INDIRECT_CALL = 2,
	INDIRECT_JUMP = 4,
	INDIRECT_PUSH = 6
};

static inline unsigned int variant_of(const struct instruction *instruction)
{
	return instruction->encoding.reg & 7;
}

static inline int32_t read_signed(const uint8_t *bytes, size_t size)
{
	int32_t value;

	if (size < sizeof(value))
		return size ? (int8_t)bytes[0] : 0;
	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* For immediates of 8 and 32 bits. */
static inline int32_t immediate_of(const struct instruction *instruction)
{
	size_t size = instruction->encoding.immediate_bytes;

	return read_signed(instruction->bytes + instruction->size - size, size);
}
