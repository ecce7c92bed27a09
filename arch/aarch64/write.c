/* Writes the instructions of trampolines and patches. */
#include "encoding.h"

#define PAGE_MASK_OF_ADRP ((1u << PAGE_SHIFT_OF_ADRP) - 1)
#define OP_PUSH_IP0 0xf81f0ff0u /* str x16, [sp, #-16]! */
#define PUSHED_BYTES 16
#define FRAMELESS_LIFT_BYTES 4

static void put(struct snippet *snippet, uint32_t word)
{
	memcpy(snippet->bytes + snippet->size, &word, sizeof(word));
	snippet->size += sizeof(word);
}

/* @word is a b, a bl or an adrp. */
static void put_distance(struct snippet *snippet, uint32_t word, struct place to)
{
	snippet->distances[snippet->distance_count++] =
		(struct distance){ .to = to, .offset = snippet->size, .origin = snippet->size };
	put(snippet, word);
}

void arch_set_distance(uint8_t *field, uint64_t from, uint64_t to)
{
	uint32_t word = word_at(field);
	uint64_t mask = is_adrp(word) ? ~(uint64_t)PAGE_MASK_OF_ADRP : UINT64_MAX;

	word = lengthened(word, (int64_t)((to & mask) - (from & mask)));
	memcpy(field, &word, sizeof(word));
}

/* The next instruction unwinds as the one at @address would, with @pushed more on the stack. */
static void note_origin(struct snippet *snippet, uint64_t address, unsigned int pushed)
{
	snippet->origins[snippet->origin_count++] =
		(struct plan_origin){ snippet->size, address, pushed };
}

static void note_entry(struct snippet *snippet)
{
	if (!snippet->origin_count || snippet->origins[snippet->origin_count - 1].address)
		note_origin(snippet, 0, 0);
}

/* @operation is OP_ADD_IMMEDIATE or OP_LDR, after an adrp of @address into @base. */
static void put_low_bits(struct snippet *snippet, uint32_t operation, uint8_t reg, uint8_t base,
			 uint64_t address)
{
	uint32_t offset = (address & PAGE_MASK_OF_ADRP) >> (operation == OP_LDR ? 3 : 0);

	put(snippet, operation | offset << 10 | base << 5 | reg);
}

/* Both of its instructions stand for @original, with @pushed more on the stack. */
static void put_address(struct snippet *snippet, uint8_t reg, struct place place,
			const struct instruction *original, unsigned int pushed)
{
	put_distance(snippet, OP_ADRP | reg, place);
	note_origin(snippet, original->address, pushed);
	put_low_bits(snippet, OP_ADD_IMMEDIATE, reg, reg, place.address);
}

/* inproc/hooks.S describes it. */
static void put_hook(struct snippet *snippet, enum plan_hook hook, uint32_t argument, uint32_t more)
{
	struct place address = { hook * sizeof(uint64_t), .in_plan = true };

	note_entry(snippet);
	put(snippet, OP_HOOK_PUSH);
	put_distance(snippet, OP_ADRP | IP0, address);
	put_low_bits(snippet, OP_LDR, IP0, IP0, address.address);
	put(snippet, OP_ADR | 4 << 5 | LR); /* four words on */
	put(snippet, OP_BR | IP0 << 5);
	put(snippet, argument);
	put(snippet, more);
	put(snippet, OP_HOOK_POP);
}

/* A function with no frame is said to lie a little above its slot, so that its callees nest. */
void arch_write_hook(struct snippet *snippet, enum plan_hook hook, uint32_t argument)
{
	put_hook(snippet, hook, argument, snippet->is_frameless ? FRAMELESS_LIFT_BYTES : 0);
}

void arch_write_value_hook(struct snippet *snippet, uint32_t code, struct capture_rows rows)
{
	put_hook(snippet, HOOK_VALUES, code, word_at(&rows));
}

void arch_write_switch(struct snippet *snippet, size_t bytes)
{
	note_entry(snippet);
	put(snippet, lengthened(OP_B, INSTRUCTION_BYTES + (int64_t)bytes));
}

/* A paciasp stays in place, as calls may have to land on it. The hooks need what it has signed. */
void arch_write_before_hooks(struct snippet *snippet, const struct instruction *first)
{
	if (!signs_return(first->encoding.word))
		return;
	note_origin(snippet, instruction_end(first), 0);
	put(snippet, OP_AUTIASP | (first->encoding.word & OP_KEY_B));
}

void arch_write_after_hooks(struct snippet *snippet, const struct instruction *first)
{
	if (!signs_return(first->encoding.word))
		return;
	note_entry(snippet);
	put(snippet, first->encoding.word);
}

/* x30 is left as the call set it, which leads an unwinder on from the hook. */
void arch_write_return_hook(struct snippet *snippet, const struct instruction *call)
{
	(void)call;
	snippet_write_exit_hook(snippet);
}

void arch_write_jump(struct snippet *snippet, struct place to)
{
	put_distance(snippet, OP_B, to);
}

void arch_write_jump_back(struct snippet *snippet, uint64_t address)
{
	note_origin(snippet, address, 0);
	arch_write_jump(snippet, (struct place){ .address = address });
}

/* As a PLT entry does it: the loader's resolver finds the slot by x16. */
void arch_write_jump_through(struct snippet *snippet, uint64_t slot)
{
	note_entry(snippet);
	put_distance(snippet, OP_ADRP | IP0, (struct place){ .address = slot });
	put_low_bits(snippet, OP_LDR, IP1, IP0, slot);
	put_low_bits(snippet, OP_ADD_IMMEDIATE, IP0, IP0, slot);
	put(snippet, OP_BR | IP1 << 5);
}

void arch_write_short_jump(struct snippet *snippet, uint64_t from, uint64_t to)
{
	put(snippet, lengthened(OP_B, (int64_t)(to - from)));
}

/* Under the opposite condition, it jumps over the jump to @to. */
static void put_branch(struct snippet *snippet, const struct instruction *branch, struct place to,
		       bool leaves)
{
	uint32_t word = branch->encoding.word;
	uint32_t distance_bits = (is_bit_branch(word) ? 0x3fff : 0x7ffff) << 5;
	uint8_t start = snippet->size;

	put(snippet, 0);
	if (leaves)
		snippet_write_exit_hook(snippet);
	else
		note_origin(snippet, branch->address, 0);
	arch_write_jump(snippet, to);
	word ^= is_condition_branch(word) ? 1 : 1 << 24;
	word = (word & ~distance_bits) | (snippet->size - start) / INSTRUCTION_BYTES << 5;
	memcpy(snippet->bytes + start, &word, sizeof(word));
}

/* The callee must see the original return address, which every kind of unwinder knows. */
static void put_call(struct snippet *snippet, const struct instruction *call, struct place to)
{
	put_address(snippet, LR, (struct place){ .address = instruction_end(call) }, call, 0);
	note_origin(snippet, call->address, 0);
	if (call->operand == OPERAND_CODE)
		arch_write_jump(snippet, to);
	else
		put(snippet, call->encoding.word & ~(1u << 21));
}

static void put_literal_load(struct snippet *snippet, const struct instruction *load)
{
	/* The same loads from a register, by the vector bit and the two of the size. */
	static const uint32_t loads[2][4] = { { 0xb9400000, OP_LDR, 0xb9800000 },
					      { 0xbd400000, 0xfd400000, 0x3dc00000 } };
	struct place literal = { .address = load->target };
	uint32_t word = load->encoding.word, operation = loads[field(word, 26, 1)][word >> 30];
	bool borrows = field(word, 26, 1);
	uint8_t base = borrows ? IP0 : rd_of(word);
	unsigned int pushed = borrows ? PUSHED_BYTES : 0;

	if (!operation || base == SP) /* a prefetch, or a load into nothing */
		return;
	if (borrows) {
		put(snippet, OP_PUSH_IP0);
		note_origin(snippet, load->address, pushed);
	}
	put_address(snippet, base, literal, load, pushed);
	note_origin(snippet, load->address, pushed);
	put(snippet, operation | base << 5 | rd_of(word));
	if (borrows) {
		note_origin(snippet, load->address, pushed);
		put(snippet, OP_HOOK_POP);
	}
}

/* The hook must not find a signed address, so a return that authenticates is split in two. */
static uint32_t put_exit_hook(struct snippet *snippet, uint32_t word)
{
	bool is_split = word == OP_RETAA || word == OP_RETAB;

	if (is_split)
		put(snippet, OP_AUTIASP | (word == OP_RETAB ? OP_KEY_B : 0));
	snippet_write_exit_hook(snippet);
	return is_split ? OP_RET : word;
}

void arch_write_moved(struct snippet *snippet, const struct instruction *instruction,
		      const struct place *to, bool leaves)
{
	struct place target = to ? *to : (struct place){ .address = instruction->target };
	uint32_t word = instruction->encoding.word;

	note_origin(snippet, instruction->address, 0);
	if (leaves && instruction->flow != FLOW_BRANCH)
		word = put_exit_hook(snippet, word);

	if (instruction->flow == FLOW_BRANCH)
		put_branch(snippet, instruction, target, leaves);
	else if (instruction->flow == FLOW_CALL)
		put_call(snippet, instruction, target);
	else if (instruction->flow == FLOW_JUMP && (to || instruction->operand == OPERAND_CODE))
		arch_write_jump(snippet, target);
	else if (instruction->flow == FLOW_JUMP && instruction->operand == OPERAND_MEMORY)
		arch_write_jump_through(snippet, instruction->target);
	else if (to || (is_adr(word) && rd_of(word) != SP))
		put_address(snippet, rd_of(word), target, instruction, 0);
	else if (is_adrp(word))
		put_distance(snippet, OP_ADRP | rd_of(word),
			     (struct place){ .address = page_of_adrp(word, instruction->address) });
	else if (is_literal_load(word))
		put_literal_load(snippet, instruction);
	else if (instruction->flow != FLOW_FILLER)
		put(snippet, word);
}

bool arch_can_redirect(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_CALL;
}

void arch_write_redirected(struct snippet *snippet, const struct instruction *instruction,
			   struct place to)
{
	put_distance(snippet, instruction->flow == FLOW_CALL ? OP_BL : OP_B, to);
}

void arch_write_dropped(struct snippet *snippet, const struct instruction *instruction)
{
	(void)instruction;
	put(snippet, OP_NOP);
}
