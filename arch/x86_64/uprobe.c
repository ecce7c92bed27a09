/* Follows the rules by which Linux emulates, steps or refuses a probed instruction. */
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "arch_uprobe.h"
#include "encoding.h"

enum prefix {
	PREFIX_NARROW = 0x66,
	PREFIX_NO_TRACK = 0x3e,
	PREFIX_REPEAT = 0xf3,
};

enum {
	OP_MULTIPLY_OR_DIVIDE_8 = 0xf6,
	OP_MULTIPLY_OR_DIVIDE = 0xf7,
	OP_LOAD_SEGMENT = 0x8e,
	OP_COMPARE = 0x3b,
	OP_EXCHANGE = 0x87,
};

static bool has_prefix(const struct instruction *instruction, uint8_t prefix)
{
	static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";

	for (size_t at = 0; at < instruction->size && instruction->bytes[at] &&
			    strchr(prefixes, instruction->bytes[at]);
	     at++)
		if (instruction->bytes[at] == prefix)
			return true;
	return false;
}

static bool has_refused_prefix(const struct instruction *instruction)
{
	for (const char *prefix = "\x26\x2e\x36\x3e\xf0"; *prefix; prefix++)
		if (has_prefix(instruction, (uint8_t)*prefix))
			return true;
	return false;
}

enum uprobe_cost arch_uprobe_cost(const struct instruction *instruction, bool is_first)
{
	const struct encoding *encoding = &instruction->encoding;
	bool is_narrow = has_prefix(instruction, PREFIX_NARROW);

	/* It looks at one byte of the opcode, and so takes some vector instructions for jumps. */
	if (encoding->opcode >= MAP_0F38 || has_refused_prefix(instruction) ||
	    instruction->flow == FLOW_TRAP || encoding->opcode == OP_LOAD_SEGMENT ||
	    (encoding->tied && encoding->opcode != OP_INDIRECT))
		return UPROBE_IMPOSSIBLE;
	if (instruction->operand == OPERAND_CODE)
		return is_narrow ? UPROBE_IMPOSSIBLE : UPROBE_EMULATED;
	/* It may turn a long one into a call, which overwrites the red zone. */
	if (encoding->opcode == OP_LONG_NOP)
		return is_first ? UPROBE_EMULATED : UPROBE_IMPOSSIBLE;
	/* And it takes an exchange with %r8 for the short one. */
	if (encoding->opcode == OP_NOP)
		return instruction->flow == FLOW_FILLER ? UPROBE_EMULATED : UPROBE_IMPOSSIBLE;
	return (encoding->opcode & ~7) == OP_PUSH && !is_narrow ? UPROBE_EMULATED : UPROBE_STEPPED;
}

static bool can_fault(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;

	if (instruction->flow != FLOW_NEXT || encoding->opcode == OP_LEA)
		return false;
	if (encoding->opcode == OP_MULTIPLY_OR_DIVIDE_8 ||
	    encoding->opcode == OP_MULTIPLY_OR_DIVIDE)
		return variant_of(instruction) >= 6 || encoding->in_memory;
	if (!encoding->modrm_offset) /* moves between strings, and from a fixed address */
		return (encoding->opcode & ~15) == 0xa0 && (encoding->opcode & ~1) != 0xa8;
	return encoding->in_memory && encoding->rm != RSP && instruction->operand != OPERAND_MEMORY;
}

bool arch_uprobe_may_pass(const struct instruction *instruction, bool may_fault,
			  int32_t *pushed_bytes)
{
	const struct encoding *encoding = &instruction->encoding;
	const struct frame_rule before = ARCH_ENTRY_FRAME;
	struct frame_walk walk = { .rule = before };
	bool names_stack_pointer = (encoding->modrm_offset && encoding->reg == RSP) ||
				   (!encoding->in_memory && encoding->rm == RSP);

	/* Go's check for room on the stack. */
	if (encoding->opcode == OP_COMPARE && encoding->reg == RSP)
		return true;
	if (instruction->flow >= FLOW_CALL || encoding->tied || encoding->opcode == OP_LEAVE ||
	    (!encoding->modrm_offset && has_prefix(instruction, PREFIX_REPEAT)) ||
	    (!may_fault && can_fault(instruction)))
		return false;
	arch_walk_frame(&walk, instruction);
	if (walk.rule.base != before.base || (names_stack_pointer && encoding->opcode < MAP_0F38 &&
					      walk.rule.offset == before.offset))
		return false;
	*pushed_bytes += walk.rule.offset - before.offset;
	return true;
}

bool arch_keeps_result(const struct instruction *instruction)
{
	return instruction->flow != FLOW_NEXT && instruction->flow != FLOW_CALL;
}

bool arch_enters_kernel(const struct instruction *instruction)
{
	return instruction->encoding.opcode == OP_SYSCALL ||
	       instruction->encoding.opcode == OP_INTERRUPT;
}

bool arch_may_switch_stacks(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;
	bool to_operand = !encoding->in_memory && encoding->rm == RSP;

	switch (encoding->opcode) {
	case OP_LOAD:
		return encoding->reg == RSP;
	case OP_LEA:
		return encoding->reg == RSP && encoding->rm != RSP && encoding->rm != RBP;
	case OP_EXCHANGE:
		return encoding->reg == RSP || to_operand;
	case OP_STORE:
	case OP_POP + RSP:
	case OP_NOP + RSP: /* an exchange */
		return to_operand;
	default:
		return false;
	}
}

bool arch_is_switch(const struct instruction *jump)
{
	return has_prefix(jump, PREFIX_NO_TRACK);
}

uint8_t arch_condition(const struct instruction *jump)
{
	return jump->flow == FLOW_BRANCH ? jump->encoding.opcode & 15 : ARCH_ALWAYS;
}

bool arch_tests_register(const struct instruction *jump)
{
	(void)jump;
	return false;
}

bool arch_condition_holds(uint8_t condition, const struct uprobe_hit *hit)
{
	uint16_t cpu_flags = hit->record.cpu_flags;
	bool carry = cpu_flags & 1 << 0, parity = cpu_flags & 1 << 2, zero = cpu_flags & 1 << 6;
	bool sign = cpu_flags & 1 << 7, overflow = cpu_flags & 1 << 11, less = sign != overflow;
	const bool tests[] = { overflow, carry,	 zero, carry || zero,
			       sign,	 parity, less, less || zero };

	return condition == ARCH_ALWAYS || tests[condition >> 1] != (condition & 1);
}

struct uprobe_jump arch_jump_operand(const struct instruction *jump)
{
	enum {
		SAVED_IP = 16,
		REX = 0x40,
		REX_BASE = 1,
		REX_INDEX = 2
	};
	static const uint8_t saved_at[] = { 10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0 };
	const struct encoding *encoding = &jump->encoding;
	const uint8_t *modrm = jump->bytes + encoding->modrm_offset;
	uint8_t rex = encoding->modrm_offset >= 2 && (modrm[-2] & 0xf0) == REX ? modrm[-2] : 0;
	bool has_sib = encoding->in_memory && (*modrm & 7) == RSP;
	uint8_t base = modrm[has_sib] & 7;
	uint8_t index = has_sib ? (modrm[1] >> 3 & 7) | (rex & REX_INDEX ? 8 : 0) : RSP;
	struct uprobe_jump operand = {
		.displacement = encoding->displacement,
		.base = saved_at[base | (rex & REX_BASE ? 8 : 0)],
		.index = index == RSP ? JUMP_NO_REGISTER : saved_at[index],
		.index_shift = has_sib ? modrm[1] >> 6 : 0,
		.in_memory = encoding->in_memory,
	};

	if (*modrm >> 6 == 0 && base == RBP) {
		operand.base = has_sib ? JUMP_NO_REGISTER : SAVED_IP;
		operand.displacement += has_sib ? 0 : jump->size;
	}
	return operand;
}

bool arch_call_was_interrupted(pid_t tid)
{
	struct user_regs_struct registers;

	return !ptrace(PTRACE_GETREGS, tid, NULL, &registers) && (long)registers.orig_rax >= 0 &&
	       (long)registers.rax == -EINTR;
}

void arch_restart_call(pid_t tid)
{
	const long restart_without_handler = -514;

	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), restart_without_handler);
}
