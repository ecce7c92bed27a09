/* Follows a function's stack frame, to see whether it looks at return addresses. */
#include "encoding.h"

#define WORD 8
#define DWARF_RBP 6
#define DWARF_RSP 7
#define FRAME_BASE_LOST 0xfffe

static bool has_frame_pointer(struct frame_rule rule)
{
	/* A realigned frame has a computed rule, and a copy of the return address above %rbp. */
	return rule.base == FRAME_BASE_COMPUTED ||
	       (rule.base == DWARF_RBP && rule.offset == 2 * WORD);
}

static bool pops(const struct encoding *encoding)
{
	return (encoding->opcode & ~7) == OP_POP || encoding->opcode == OP_POP_MEMORY ||
	       encoding->opcode == OP_POP_FLAGS;
}

static bool pushes(const struct instruction *instruction)
{
	unsigned int opcode = instruction->encoding.opcode;

	return (opcode & ~7) == OP_PUSH || opcode == OP_PUSH_8 || opcode == OP_PUSH_32 ||
	       opcode == OP_PUSH_FLAGS ||
	       (opcode == OP_INDIRECT && variant_of(instruction) == INDIRECT_PUSH);
}

/* The register that a 64-bit move fills, and the one it copies or loads through. */
static bool is_move(const struct encoding *encoding, uint8_t *to, uint8_t *from)
{
	bool stores = encoding->opcode == OP_STORE;

	*to = stores ? encoding->rm : encoding->reg;
	*from = stores ? encoding->reg : encoding->rm;
	return encoding->wide && (stores ? !encoding->in_memory : encoding->opcode == OP_LOAD);
}

/* How many frames up the frame pointer in @reg belongs, or -1 if it holds none. */
static int frames_up(const struct frame_walk *walk, uint8_t reg)
{
	if (reg != NO_REGISTER && walk->memory.frame_pointers & BIT(reg))
		return walk->memory.frames_up[reg];
	return reg == RBP && has_frame_pointer(walk->rule) ? 0 : -1;
}

static void note_reads(struct frame_walk *walk, const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;
	struct frame_rule rule = walk->rule;
	int depth;

	/* A return that pops arguments would reach a stub with another stack pointer. */
	if ((pops(encoding) && frame_is_as_at_entry(rule)) || encoding->opcode == OP_RETURN_POPPING)
		walk->reads_return_address = true;
	/* A locked no-op on the top of the stack is a fence. */
	if (!encoding->in_memory || encoding->locked || instruction->flow == FLOW_FILLER ||
	    (encoding->opcode == OP_LEA && encoding->reg == RSP))
		return;

	if (((encoding->rm == RSP && rule.base == DWARF_RSP) ||
	     (encoding->rm == RBP && rule.base == DWARF_RBP)) &&
	    encoding->displacement == (int64_t)rule.offset - WORD)
		walk->reads_return_address = true;

	depth = encoding->displacement == WORD ? frames_up(walk, encoding->rm) : -1;
	if (depth == 0)
		walk->reads_return_address = true;
	else if (depth > walk->callers_read)
		walk->callers_read = depth;
}

/* The registers that it may overwrite, as far as its operands tell. */
static unsigned int overwritten(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;
	unsigned int opcode = encoding->opcode;
	unsigned int rm = encoding->in_memory ? 0 : BIT(encoding->rm);

	/* What follows a short jump forward is often the body of a loop that it enters. */
	if (instruction->is_short && instruction->target > instruction->address)
		return 0;
	if (!instruction_falls_through(instruction))
		return UINT16_MAX;
	if (instruction->flow == FLOW_CALL)
		return ~KEPT_REGISTERS;
	if (!encoding->modrm_offset)
		return (opcode & ~7) == OP_POP || (opcode & ~7) == OP_SET ? rm : 0;
	if (opcode == OP_STORE || opcode == OP_ARITHMETIC_8 || opcode == OP_ARITHMETIC_32 ||
	    opcode == OP_SET_32)
		return rm;
	return BIT(encoding->reg) | rm;
}

/* Unoptimised code keeps the pointer in its frame. Returns whether this loads it from there. */
static bool follow_variable(struct frame_walk *walk, const struct encoding *encoding)
{
	if (!encoding->wide || !encoding->in_memory || encoding->rm != RBP ||
	    encoding->displacement >= 0 || !has_frame_pointer(walk->rule))
		return false;
	if (encoding->opcode == OP_STORE && frames_up(walk, encoding->reg) == 0)
		walk->memory.frame_variable = encoding->displacement;
	return encoding->opcode == OP_LOAD && encoding->displacement == walk->memory.frame_variable;
}

static void follow_chain(struct frame_walk *walk, const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;
	uint8_t to, from;

	if (walk->memory.follows_chain && instruction_jumps(instruction) &&
	    instruction->operand == OPERAND_CODE && instruction->target < instruction->address &&
	    (walk->reads_return_address || walk->callers_read))
		walk->callers_read = UINT8_MAX;

	if (follow_variable(walk, encoding)) {
		walk->memory.frames_up[encoding->reg] = 0;
		walk->memory.frame_pointers |= BIT(encoding->reg);
	} else if (is_move(encoding, &to, &from) && to != RSP && to != RBP &&
		   !encoding->displacement && frames_up(walk, from) >= 0) {
		walk->memory.follows_chain |= encoding->in_memory && from != RBP;
		walk->memory.frames_up[to] = frames_up(walk, from) + encoding->in_memory;
		walk->memory.frame_pointers |= BIT(to);
	} else if (walk->memory.frame_pointers) {
		walk->memory.frame_pointers &= ~overwritten(instruction);
	}
}

/* By how much it grows the stack. Returns false if it sets %rsp in some other way. */
static bool stack_growth(const struct instruction *instruction, int64_t *bytes)
{
	const struct encoding *encoding = &instruction->encoding;
	uint8_t to, from;

	*bytes = pushes(instruction) ? WORD : pops(encoding) ? -WORD : 0;
	if (encoding->opcode == OP_LEA && encoding->reg == RSP) {
		*bytes = -(int64_t)encoding->displacement;
		return encoding->rm == RSP;
	}
	if ((encoding->opcode == OP_ARITHMETIC_8 || encoding->opcode == OP_ARITHMETIC_32) &&
	    !encoding->in_memory && encoding->rm == RSP) {
		bool adds = variant_of(instruction) == ARITHMETIC_ADD;

		*bytes = adds ? -(int64_t)immediate_of(instruction) : immediate_of(instruction);
		return adds || variant_of(instruction) == ARITHMETIC_SUB;
	}
	return !is_move(encoding, &to, &from) || to != RSP;
}

/* Works out the next rule, for code whose unwind table is missing or says nothing. */
static void infer_rule(struct frame_walk *walk, const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;
	struct frame_rule *rule = &walk->rule;
	int64_t growth;
	uint8_t to, from;

	if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_CALL) {
		walk->memory.offset_at_branch = rule->offset;
		walk->memory.base_at_branch = rule->base;
	}

	if (!instruction_falls_through(instruction)) {
		if (walk->memory.offset_at_branch)
			*rule = (struct frame_rule){ walk->memory.offset_at_branch,
						     walk->memory.base_at_branch };
	} else if (rule->base == DWARF_RBP) {
		if (encoding->opcode == OP_LEAVE || (pops(encoding) && encoding->rm == RBP))
			*rule = (struct frame_rule){ .base = DWARF_RSP,
						     .offset = rule->offset - WORD };
	} else if (rule->base != DWARF_RSP) {
		return;
	} else if (is_move(encoding, &to, &from) && !encoding->in_memory && to == RBP &&
		   from == RSP) {
		rule->base = DWARF_RBP;
	} else if (stack_growth(instruction, &growth)) {
		rule->offset = (int32_t)(rule->offset + growth);
		walk->memory.has_pushed |= growth > 0;
	} else {
		/* Code that begins by leaving its stack may not have been called at all. */
		walk->reads_return_address |=
			!walk->memory.has_pushed && frame_is_as_at_entry(*rule);
		rule->base = FRAME_BASE_LOST;
	}
}

void arch_walk_to(struct frame_walk *walk, struct instruction *instruction,
		  const struct frame_rule *table)
{
	(void)instruction;
	walk->memory.has_table = table;
	if (table)
		walk->rule = *table;
}

/* Few instructions matter, and this finds that out with branches that are easy to predict. */
void arch_walk_frame(struct frame_walk *walk, const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;
	const bool has_pointers = has_frame_pointer(walk->rule) || walk->memory.frame_pointers ||
				  walk->memory.follows_chain;

	if (has_pointers || frame_is_as_at_entry(walk->rule) ||
	    encoding->displacement == (int64_t)walk->rule.offset - WORD ||
	    encoding->opcode == OP_RETURN_POPPING)
		note_reads(walk, instruction);
	if (has_pointers)
		follow_chain(walk, instruction);
	if (!walk->memory.has_table || !walk->memory.has_pushed)
		infer_rule(walk, instruction);
}
