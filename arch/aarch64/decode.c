/* Finds where an instruction goes and what it refers to, as far as its own word tells. */
#include "encoding.h"

/* From the adr that starts a switch to its br. */
#define SWITCH_WORDS 8

#define OP_BTI_C 0xd503245fu /* bit 7 allows jumps too */
#define OP_PACM 0xd50324ffu

static void goes_to(struct instruction *instruction, enum flow flow, int32_t words)
{
	instruction->flow = flow;
	instruction->operand = OPERAND_CODE;
	instruction->target = instruction->address + (int64_t)words * INSTRUCTION_BYTES;
	instruction->is_short = flow == FLOW_BRANCH;
}

static void classify_control(struct instruction *instruction, uint32_t word)
{
	static const uint8_t by_register[] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP };

	if (is_b_or_bl(word)) {
		goes_to(instruction, word >> 31 ? FLOW_CALL : FLOW_JUMP, signed_field(word, 0, 26));
	} else if (is_condition_branch(word) || is_zero_branch(word)) {
		goes_to(instruction, FLOW_BRANCH, signed_field(word, 5, 19));
		/* The last two conditions both mean always, so neither has an opposite. */
		if (is_condition_branch(word) && field(word, 1, 3) == 7)
			instruction->flow = FLOW_JUMP;
	} else if (is_bit_branch(word)) {
		goes_to(instruction, FLOW_BRANCH, signed_field(word, 5, 14));
	} else if (is_register_transfer(word)) {
		instruction->flow = by_register[field(word, 21, 2)];
		/* A moved call sets x30 before it reads its operands. */
		instruction->encoding.tied =
			instruction->flow == FLOW_CALL && (rn_of(word) == LR || rd_of(word) == LR);
	} else if (word == OP_NOP) {
		instruction->flow = FLOW_FILLER;
	} else if ((word & ~0x80u) == OP_BTI_C || signs_return(word)) {
		instruction->flow = FLOW_LANDING;
	} else if ((word & 0xff000000) == 0xd4000000) {
		/* A cancellation unwinds from an svc, which a trampoline has no tables for. */
		instruction->flow = field(word, 21, 3) ? FLOW_TRAP : FLOW_NEXT;
		instruction->encoding.tied = true;
	} else {
		/* A bti j stays for its jumps. The others sign with their own address, or are
		 * unknown. */
		instruction->encoding.tied = word == OP_BTI_C + 0x40 || word == OP_PACM ||
					     (word & 0xffc00000) != 0xd5000000;
	}
}

/* The slot of `adrp x16; ldr x17; add x16; br x17`, of which the add may be missing; or 0. */
static uint64_t slot_of_plt_entry(const uint8_t *bytes, size_t size, uint64_t address)
{
	uint32_t first = word_at(bytes), load;

	if (rd_of(first) != IP0 || size < 3UL * INSTRUCTION_BYTES)
		return 0;
	load = word_at(bytes + INSTRUCTION_BYTES);
	if (!is_ldr(load) || rd_of(load) != IP1 || rn_of(load) != IP0)
		return 0;
	for (size_t at = 2UL * INSTRUCTION_BYTES; at + INSTRUCTION_BYTES <= size;
	     at += INSTRUCTION_BYTES) {
		uint32_t word = word_at(bytes + at);

		if (word == (OP_BR | IP1 << 5))
			return page_of_adrp(first, address) + low_bits_of(load);
		if (word != OP_AUTIA1716 && !(is_add_immediate(word) && rd_of(word) == IP0))
			break;
	}
	return 0;
}

/* Compilers take an address with adr for a jump table's entries to count from. It is no data. */
static bool starts_switch(const uint8_t *bytes, size_t size)
{
	for (size_t at = 1; at < SWITCH_WORDS && (at + 1) * INSTRUCTION_BYTES <= size; at++) {
		uint32_t word = word_at(bytes + at * INSTRUCTION_BYTES);

		if (field(word, 26, 3) == 5)
			return (word & ~(31u << 5)) == OP_BR;
	}
	return false;
}

bool arch_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *result)
{
	uint32_t word;

	if (size < INSTRUCTION_BYTES || address % INSTRUCTION_BYTES)
		return false;
	word = word_at(bytes);
	*result = (struct instruction){
		.bytes = bytes, .address = address, .size = INSTRUCTION_BYTES, .encoding.word = word
	};
	if (field(word, 26, 3) == 5) {
		classify_control(result, word);
	} else if (is_adrp(word)) {
		/* A PLT entry is one jump, and what follows its first word is never reached. */
		result->target = slot_of_plt_entry(bytes, size, address);
		result->operand = result->target ? OPERAND_MEMORY : OPERAND_NONE;
		result->flow = result->target ? FLOW_JUMP : FLOW_NEXT;
	} else if (is_adr(word)) {
		result->target = address + split_immediate(word);
		result->operand = starts_switch(bytes, size) ? OPERAND_NONE : OPERAND_ADDRESS;
	} else if (is_literal_load(word)) {
		result->target = address + (int64_t)signed_field(word, 5, 19) * INSTRUCTION_BYTES;
		result->operand = OPERAND_MEMORY;
	} else if (word >> 16 == 0) { /* udf */
		result->flow = FLOW_TRAP;
	} else if (field(word, 25, 4) < 4 && field(word, 25, 4) != 2) {
		return word >> 31 && !field(word, 25, 4); /* only the matrix extension is here */
	} else {
		/* An exclusive pair may fail for ever if other code comes between. */
		result->encoding.tied =
			is_exclusive_access(word) ||
			(word & 0xffff83ff) == 0xdac183fe; /* paciasppc and its like */
	}
	return true;
}

bool arch_can_move(const struct instruction *instruction)
{
	return !instruction->encoding.tied && instruction->flow != FLOW_LANDING;
}
