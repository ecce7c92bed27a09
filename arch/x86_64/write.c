/* Writes the instructions of trampolines and patches. */
#include "encoding.h"

#define HOOK_CALL_BYTES 15
#define DISTANCE_BYTES 4

#define PUT(snippet, ...) \
	put(snippet, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void put(struct snippet *snippet, const void *bytes, size_t size)
{
	memcpy(snippet->bytes + snippet->size, bytes, size);
	snippet->size += size;
}

/* Notes a distance in the last instruction, with @bytes_after more of the instruction behind it. */
static void note_distance(struct snippet *snippet, struct place to, unsigned int bytes_after)
{
	snippet->distances[snippet->distance_count++] = (struct distance){
		.to = to,
		.offset = snippet->size - bytes_after - DISTANCE_BYTES,
		.origin = snippet->size,
	};
}

static void put_distance(struct snippet *snippet, struct place to)
{
	PUT(snippet, 0, 0, 0, 0);
	note_distance(snippet, to, 0);
}

/* The next instruction unwinds as the one at @address would, with @pushed more on the stack. */
static void note_origin(struct snippet *snippet, uint64_t address, unsigned int pushed)
{
	snippet->origins[snippet->origin_count++] =
		(struct plan_origin){ snippet->size, address, pushed };
}

void arch_set_distance(uint8_t *field, uint64_t from, uint64_t to)
{
	memcpy(field, &(uint32_t){ to - from }, DISTANCE_BYTES);
}

/* An endbr64 leaves nothing to undo. */
void arch_write_before_hooks(struct snippet *snippet, const struct instruction *first)
{
	(void)snippet;
	(void)first;
}

void arch_write_after_hooks(struct snippet *snippet, const struct instruction *first)
{
	(void)snippet;
	(void)first;
}

static void note_entry_or_exit(struct snippet *snippet)
{
	if (!snippet->origin_count || snippet->origins[snippet->origin_count - 1].address)
		note_origin(snippet, 0, 0);
}

void arch_write_switch(struct snippet *snippet, size_t bytes)
{
	note_entry_or_exit(snippet);
	PUT(snippet, OP_JUMP_8, bytes);
}

void arch_write_hook(struct snippet *snippet, enum plan_hook hook, uint32_t argument)
{
	note_entry_or_exit(snippet);
	PUT(snippet, OP_PUSH_32);
	put(snippet, &argument, sizeof(argument));
	PUT(snippet, OP_INDIRECT, 0x15); /* call *hook(%rip) */
	put_distance(snippet, (struct place){ hook * sizeof(uint64_t), .in_plan = true });
	PUT(snippet, OP_INDIRECT, 0x64, 0x24, 0xd8); /* jmp *-40(%rsp) */
}

/* The rows are the operand of a no-op, so whatever jumps over a hook can jump over this one. */
void arch_write_value_hook(struct snippet *snippet, uint32_t code, struct capture_rows rows)
{
	arch_write_hook(snippet, HOOK_VALUES, code);
	PUT(snippet, 0x0f, (uint8_t)OP_LONG_NOP, 0x80);
	put(snippet, &rows, sizeof(rows));
}

void arch_write_jump(struct snippet *snippet, struct place to)
{
	PUT(snippet, OP_JUMP);
	put_distance(snippet, to);
}

void arch_write_jump_back(struct snippet *snippet, uint64_t address)
{
	note_origin(snippet, address, 0);
	arch_write_jump(snippet, (struct place){ .address = address });
}

void arch_write_jump_through(struct snippet *snippet, uint64_t slot)
{
	PUT(snippet, OP_INDIRECT, 0x25);
	put_distance(snippet, (struct place){ .address = slot });
}

void arch_write_short_jump(struct snippet *snippet, uint64_t from, uint64_t to)
{
	PUT(snippet, OP_JUMP_8, to - from - ARCH_SHORT_JUMP_BYTES);
}

static void put_copy(struct snippet *snippet, const struct instruction *instruction)
{
	put(snippet, instruction->bytes, instruction->size);
	if (instruction->operand == OPERAND_MEMORY || instruction->operand == OPERAND_ADDRESS)
		note_distance(snippet, (struct place){ .address = instruction->target },
			      instruction->encoding.immediate_bytes);
}

/* Fills the slot on top of the stack with the address after @call. */
static void put_slot_filling(struct snippet *snippet, const struct instruction *call)
{
	note_origin(snippet, call->address, 8);
	PUT(snippet, OP_PUSH); /* push %rax */
	note_origin(snippet, call->address, 16);
	PUT(snippet, 0x48, OP_LEA, 0x05); /* lea return_address(%rip), %rax */
	put_distance(snippet, (struct place){ .address = instruction_end(call) });
	note_origin(snippet, call->address, 16);
	PUT(snippet, 0x48, OP_STORE, 0x44, 0x24, 8); /* mov %rax, 8(%rsp) */
	note_origin(snippet, call->address, 16);
	PUT(snippet, OP_POP); /* pop %rax */
	note_origin(snippet, call->address, 8);
}

/*
 * The callee must see the original return address, which every kind of unwinder knows. A real
 * call makes the slot, which keeps the processor's return predictor in step. It skips a byte,
 * because a call to the very next one is not counted there.
 */
static void put_return_address(struct snippet *snippet, const struct instruction *call)
{
	PUT(snippet, OP_CALL, 1, 0, 0, 0, OP_BREAKPOINT);
	put_slot_filling(snippet, call);
}

/* A branch may lead here too, so the slot is filled anew for the hook to unwind by. */
void arch_write_return_hook(struct snippet *snippet, const struct instruction *call)
{
	note_origin(snippet, call->address, 0);
	PUT(snippet, OP_PUSH);
	put_slot_filling(snippet, call);
	snippet_write_exit_hook(snippet);
	PUT(snippet, 0x48, OP_LEA, 0x64, 0x24, 8); /* lea 8(%rsp), %rsp */
}

static void put_call_as_jump(struct snippet *snippet, const struct instruction *call)
{
	uint8_t *modrm = snippet->bytes + snippet->size + call->encoding.modrm_offset;

	put_copy(snippet, call);
	*modrm ^= (INDIRECT_CALL ^ INDIRECT_JUMP) << 3;
}

static void put_load_as_address(struct snippet *snippet, const struct instruction *load,
				struct place to)
{
	put(snippet, load->bytes, load->encoding.modrm_offset - 1);
	PUT(snippet, OP_LEA, load->bytes[load->encoding.modrm_offset]);
	put_distance(snippet, to);
}

void arch_write_moved(struct snippet *snippet, const struct instruction *instruction,
		      const struct place *to, bool leaves)
{
	struct place target = to ? *to : (struct place){ .address = instruction->target };
	unsigned int condition = instruction->encoding.opcode & 15;
	bool counts = (instruction->encoding.opcode & ~3) == OP_LOOP;
	uint8_t hook_bytes = HOOK_CALL_BYTES + (snippet->exit_site ? ARCH_SHORT_JUMP_BYTES : 0);
	uint8_t taken_bytes = (leaves ? hook_bytes : 0) + ARCH_JUMP_BYTES;

	note_origin(snippet, instruction->address, 0);
	if (instruction->flow == FLOW_BRANCH && !leaves && !counts) {
		PUT(snippet, 0x0f, (uint8_t)OP_BRANCH | condition);
		put_distance(snippet, target);
		return;
	}
	if (counts) { /* these have no long form and no opposite */
		put(snippet, instruction->bytes, instruction->size - 1);
		PUT(snippet, ARCH_SHORT_JUMP_BYTES);
		note_origin(snippet, instruction->address, 0);
		PUT(snippet, OP_JUMP_8, taken_bytes);
		note_origin(snippet, instruction->address, 0);
	} else if (instruction->flow == FLOW_BRANCH) {
		PUT(snippet, OP_BRANCH_8 | (condition ^ 1), taken_bytes);
	}
	if (leaves)
		snippet_write_exit_hook(snippet);
	if (instruction->flow == FLOW_CALL)
		put_return_address(snippet, instruction);

	if (to && arch_loads_pointer(instruction))
		put_load_as_address(snippet, instruction, target);
	else if (to || instruction->operand == OPERAND_CODE)
		arch_write_jump(snippet, target);
	else if (instruction->flow == FLOW_CALL)
		put_call_as_jump(snippet, instruction);
	else if (instruction->flow != FLOW_FILLER)
		put_copy(snippet, instruction);
}

bool arch_can_redirect(const struct instruction *instruction)
{
	(void)instruction;
	return true;
}

void arch_write_redirected(struct snippet *snippet, const struct instruction *instruction,
			   struct place to)
{
	if (instruction->is_short) {
		put(snippet, instruction->bytes, instruction->size - 1);
		PUT(snippet, to.address - instruction_end(instruction));
	} else if (instruction->operand == OPERAND_CODE) {
		put(snippet, instruction->bytes, instruction->size - DISTANCE_BYTES);
		put_distance(snippet, to);
	} else if (arch_loads_pointer(instruction)) {
		put_load_as_address(snippet, instruction, to);
	} else if (instruction->flow == FLOW_CALL) {
		/* Idle prefixes keep the length, and so the return address. */
		for (int i = ARCH_JUMP_BYTES; i < instruction->size; i++)
			PUT(snippet, OP_ADDRESS_SIZE);
		PUT(snippet, OP_CALL);
		put_distance(snippet, to);
	} else {
		arch_write_jump(snippet, to);
	}
}

void arch_write_dropped(struct snippet *snippet, const struct instruction *instruction)
{
	for (int i = ARCH_JUMP_BYTES; i < instruction->size; i++)
		PUT(snippet, 0x66);
	PUT(snippet, 0x0f, (uint8_t)OP_LONG_NOP, 0x44, 0, 0);
}
