/* What the files of this folder ask of an instruction's word. */
#pragma once

#include <string.h>

#include "arch.h"
#include "words.h"

enum {
	IP0 = 16,
	IP1,
	PLATFORM_REGISTER,
	FP = 29,
	LR,
	SP, /* or zero, as the instruction has it */
};

#define NO_REGISTER 0xff
#define BIT(reg) (1u << (reg))
#define ARGUMENT_REGISTERS 0x1ffu /* with x8, for the result's address */
#define RESULT_REGISTERS 0x3u
#define SCRATCH_REGISTERS (0x7ffffu | BIT(LR)) /* a call may change these */

#define OP_NOP 0xd503201fu
#define OP_XPACLRI 0xd50320ffu
#define OP_PACIASP 0xd503233fu
#define OP_AUTIASP 0xd50323bfu
#define OP_AUTIA1716 0xd503219fu
#define OP_KEY_B 0x40u /* turns each of those into its twin */
#define OP_BR 0xd61f0000u
#define OP_RET 0xd65f03c0u
#define OP_RETAA 0xd65f0bffu
#define OP_RETAB 0xd65f0fffu
#define OP_ADD_IMMEDIATE 0x91000000u
#define OP_LDR 0xf9400000u

static inline uint8_t rd_of(uint32_t word)
{
	return field(word, 0, 5);
}

static inline uint8_t rn_of(uint32_t word)
{
	return field(word, 5, 5);
}

static inline uint8_t rm_of(uint32_t word)
{
	return field(word, 16, 5);
}

static inline bool is_adr(uint32_t word)
{
	return (word & 0x9f000000) == OP_ADR;
}

static inline bool is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == OP_ADRP;
}

static inline uint64_t page_of_adrp(uint32_t word, uint64_t address)
{
	return ((address >> PAGE_SHIFT_OF_ADRP) + split_immediate(word)) << PAGE_SHIFT_OF_ADRP;
}

/* add Xd, Xn, #offset */
static inline bool is_add_immediate(uint32_t word)
{
	return (word & 0xffc00000) == OP_ADD_IMMEDIATE;
}

/* ldr Xt, [Xn, #offset] */
static inline bool is_ldr(uint32_t word)
{
	return (word & 0xffc00000) == OP_LDR;
}

/* The offset of either. */
static inline uint32_t low_bits_of(uint32_t word)
{
	return field(word, 10, 12) << (is_ldr(word) ? 3 : 0);
}

static inline bool is_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

/* ldxr, stxr and their like. Bit 22 is set in a load. */
static inline bool is_exclusive_access(uint32_t word)
{
	return (word & 0x3f800000) == 0x08000000;
}

/* mov Xd, Xm */
static inline bool is_move(uint32_t word)
{
	return (word & 0xffe0ffe0) == 0xaa0003e0 && rm_of(word) != SP;
}

static inline bool is_condition_branch(uint32_t word)
{
	return (word & 0xff000000) == 0x54000000;
}

static inline bool is_zero_branch(uint32_t word)
{
	return (word & 0x7e000000) == 0x34000000;
}

static inline bool is_bit_branch(uint32_t word)
{
	return (word & 0x7e000000) == 0x36000000;
}

/* br, blr and ret, also those that authenticate. */
static inline bool is_register_transfer(uint32_t word)
{
	return (word & 0xfe9f0000) == 0xd61f0000;
}

static inline bool authenticates(uint32_t transfer)
{
	return field(transfer, 11, 1);
}

static inline bool signs_return(uint32_t word)
{
	return (word & ~OP_KEY_B) == OP_PACIASP;
}

/* The general registers that an instruction reads and writes. Bit 31 is the stack pointer. */
struct effects {
	uint32_t reads;
	uint32_t writes;

	/* It gives @sum the value of @base plus @step, by itself or beside an access. */
	uint8_t sum;
	int32_t step;

	/* It loads or stores at @base plus @offset. Only whole registers are listed in @moved. */
	bool accesses;
	bool loads;
	uint8_t base;
	int32_t offset;
	uint8_t moved[2];
};

struct effects effects_of(uint32_t word);
