/* Recognises the short sequences that linkers and C libraries write. */
#include "encoding.h"

#define START_UP_INSTRUCTIONS 24

/* The first instruction from @address on that is more than a landing mark or padding. */
static bool decode_past_marks(const uint8_t *bytes, size_t size, uint64_t address,
			      struct instruction *result)
{
	if (!arch_decode(bytes, size, address, result))
		return false;
	return (result->flow != FLOW_LANDING && result->flow != FLOW_FILLER) ||
	       arch_decode(bytes + INSTRUCTION_BYTES, size - INSTRUCTION_BYTES,
			   address + INSTRUCTION_BYTES, result);
}

uint64_t arch_plt_slot(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct instruction jump;

	if (!decode_past_marks(bytes, size, address, &jump) || jump.flow != FLOW_JUMP)
		return 0;
	return jump.operand == OPERAND_MEMORY ? jump.target : 0;
}

bool arch_skip_retpoline(const uint8_t *bytes, size_t size, struct instruction *transfer)
{
	(void)bytes;
	(void)size;
	(void)transfer;
	return false;
}

/* A slot's address is split over two instructions, which may lie far apart. */
bool arch_may_bypass_plt(const uint8_t *bytes, size_t size, size_t span, uint64_t address,
			 slot_test *is_wanted, const void *context)
{
	(void)bytes, (void)size, (void)span, (void)address, (void)is_wanted, (void)context;
	return true;
}

/* Start-up code at a fixed address hands libc a jump to main, which lies right behind it. */
static uint64_t past_wrapper(const uint8_t *bytes, size_t size, uint64_t address, uint64_t main)
{
	struct instruction jump;
	uint64_t offset = main - address;

	if (offset < size && offset < START_UP_INSTRUCTIONS * INSTRUCTION_BYTES &&
	    decode_past_marks(bytes + offset, size - offset, main, &jump) &&
	    jump.flow == FLOW_JUMP && jump.operand == OPERAND_CODE)
		return jump.target;
	return main;
}

uint64_t arch_find_main(const uint8_t *bytes, size_t size, uint64_t address, bool *is_slot)
{
	struct frame_walk walk = { 0 };
	struct instruction next;
	uint64_t argument = 0;

	*is_slot = false;
	for (size_t used = 0; used < START_UP_INSTRUCTIONS * INSTRUCTION_BYTES;
	     used += INSTRUCTION_BYTES) {
		if (!arch_decode(bytes + used, size - used, address + used, &next) ||
		    !instruction_falls_through(&next))
			break;
		if (next.flow == FLOW_CALL)
			return *is_slot ? argument : past_wrapper(bytes, size, address, argument);
		arch_walk_to(&walk, &next, NULL);
		arch_walk_frame(&walk, &next);
		if (next.flow == FLOW_NEXT && next.target && rd_of(next.encoding.word) == 0) {
			argument = next.target;
			*is_slot = next.operand == OPERAND_MEMORY;
		}
	}
	return 0;
}

/* The sizes allow for a bti. */
const struct idiom arch_unwinder_idioms[UNWINDER_FUNCTIONS] = {
	[UNWINDER_GET_CFA] = { "\x00\x88\x41\xf9\xc0\x03\x5f\xd6", 8, 12 }, /* ldr x0, [x0, #784] */
	[UNWINDER_GET_IP] = { "\x00\x8c\x41\xf9\xc0\x03\x5f\xd6", 8, 12 }, /* ldr x0, [x0, #792] */
	[UNWINDER_SET_IP] = { "\x01\x8c\x01\xf9\xc0\x03\x5f\xd6", 8, 12 }, /* str x1, [x0, #792] */
	[UNWINDER_DELETE] = { "\x20\x00\x80\x52\x00\x02\x1f\xd6", 8, 48 }, /* mov w0, #1; br x16 */
	[UNWINDER_BACKTRACE] = { "\xff\x20\x03\xd5", 4, 512 }, /* xpaclri */
};
