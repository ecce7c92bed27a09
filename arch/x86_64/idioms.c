/* Recognises the short sequences that linkers and C libraries write. */
#include <sys/param.h>

#include "encoding.h"

#define START_UP_INSTRUCTIONS 24

uint64_t arch_plt_slot(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct instruction next;

	for (size_t used = 0; arch_decode(bytes + used, size - used, address + used, &next);
	     used += next.size) {
		/* mold passes the relocation's number in %r11. */
		bool sets_r11 = (next.encoding.opcode & ~7) == OP_SET && next.encoding.rm == R11;

		if (next.flow == FLOW_JUMP && next.operand == OPERAND_MEMORY)
			return next.target;
		if (used > 4 || (next.flow != FLOW_LANDING && !sets_r11))
			break;
	}
	return 0;
}

bool arch_skip_retpoline(const uint8_t *bytes, size_t size, struct instruction *transfer)
{
	struct instruction call, store;
	uint64_t skipped;

	if (!arch_decode(bytes, size, 0, &call) || call.flow != FLOW_CALL ||
	    call.operand != OPERAND_CODE || call.target >= size)
		return false;
	skipped = call.target;
	if (!arch_decode(bytes + skipped, size - skipped, skipped, &store) ||
	    store.encoding.opcode != OP_STORE || !store.encoding.in_memory ||
	    store.encoding.rm != RSP || store.encoding.displacement)
		return false;
	transfer->operand = OPERAND_NONE;
	transfer->encoding = (struct encoding){ .opcode = OP_INDIRECT, .rm = store.encoding.reg };
	return true;
}

/* The next @idiom from @at on, if it begins before @span, or else @span. Its last byte is rare. */
static size_t find_idiom(const uint8_t *bytes, size_t size, size_t at, size_t span,
			 const struct idiom *idiom)
{
	const size_t last = idiom->size - 1, end = MIN(span + last, size);

	for (; at + last < end; at++) {
		const uint8_t *hit = memchr(bytes + at + last, idiom->bytes[last], end - at - last);

		if (!hit)
			break;
		at = (size_t)(hit - bytes) - last;
		if (!memcmp(bytes + at, idiom->bytes, last))
			return at;
	}
	return span;
}

bool arch_may_bypass_plt(const uint8_t *bytes, size_t size, size_t span, uint64_t address,
			 slot_test *is_wanted, const void *context)
{
	static const struct idiom transfers[] = { { .bytes = "\xff\x15", .size = 2 },
						  { .bytes = "\xff\x25", .size = 2 } };
	/* pause; lfence */
	static const struct idiom retpoline = { .bytes = "\xf3\x90\x0f\xae", .size = 4 };
	struct instruction transfer;

	for (size_t kind = 0; kind < sizeof(transfers) / sizeof(*transfers); kind++)
		for (size_t at = 0;
		     (at = find_idiom(bytes, size, at, span, &transfers[kind])) < span; at++)
			if (arch_decode(bytes + at, size - at, address + at, &transfer) &&
			    is_wanted(context, transfer.target))
				return true;
	return find_idiom(bytes, size, 0, span, &retpoline) < span;
}

static bool sets_first_argument(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;

	if (instruction->operand == OPERAND_ADDRESS)
		return encoding->reg == RDI;
	return instruction->operand == OPERAND_CONSTANT && !encoding->in_memory &&
	       encoding->rm == RDI;
}

uint64_t arch_find_main(const uint8_t *bytes, size_t size, uint64_t address, bool *is_slot)
{
	struct instruction next;
	uint64_t argument = 0;
	size_t used = 0;

	*is_slot = false;
	for (int i = 0; i < START_UP_INSTRUCTIONS; i++, used += next.size) {
		if (!arch_decode(bytes + used, size - used, address + used, &next) ||
		    !instruction_falls_through(&next))
			break;
		if (next.flow == FLOW_CALL) {
			used += next.size;
			return used < size && bytes[used] == OP_HALT ? argument : 0;
		}
		if (sets_first_argument(&next))
			argument = next.target;
	}
	return 0;
}

/* The sizes allow for an endbr64. */
const struct idiom arch_unwinder_idioms[UNWINDER_FUNCTIONS] = {
	[UNWINDER_GET_CFA] = { "\x48\x8b\x87\x90\0\0\0\xc3", 8, 12 }, /* mov 0x90(%rdi), %rax */
	[UNWINDER_GET_IP] = { "\x48\x8b\x87\x98\0\0\0\xc3", 8, 12 }, /* mov 0x98(%rdi), %rax */
	[UNWINDER_SET_IP] = { "\x48\x89\xb7\x98\0\0\0\xc3", 8, 12 }, /* mov %rsi, 0x98(%rdi) */
	[UNWINDER_DELETE] = { "\xbf\1\0\0\0\xff\xe0", 7, 48 }, /* mov $1, %edi; jmp *%rax */
	[UNWINDER_BACKTRACE] = { "\x48\x8b\x55\x08", 4, 512 }, /* mov 8(%rbp), %rdx */
};
