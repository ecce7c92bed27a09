/*
 * Only the outermost of nested allocating calls counts. A free is reported before it happens and an
 * allocation after, so that the times of all threads tell who held an address when. A free that is
 * reported twice does no harm: the second finds no block.
 */
#include "inproc/heap.h"

#include <sys/param.h>
#include <sys/single_threaded.h>

#include "inproc/callers.h"
#include "inproc/lane.h"
#include "inproc/modules.h"
#include "inproc/process.h"
#include "inproc/stub.h"

/* No allocator uses this much of the stack. */
#define ALLOCATOR_STACK_BYTES (256 << 10)

_Static_assert(sizeof(struct raw_block) + sizeof(struct raw_callers) <= LONGEST_PAYLOAD_BYTES,
	       "a stack fits a block");

#define SENT_STACKS (1 << 16)

/* Each is a stack and a thread: the recorder reads threads in any order, so each sends its own. */
static uint64_t sent_stacks[SENT_STACKS];

/* The outermost allocating call that the thread is in. */
static __thread struct {
	const uintptr_t *slot; /* NULL if there is none */
	const uint64_t *place; /* that takes the block's address, if it is not the result */
	uint64_t old_block;
	uint64_t size;
	uint64_t stack;
	uint32_t start_ticks;
	uint32_t site;
} this_call;

static uint64_t first_hash(uint64_t layout, uint32_t site)
{
	return layout << 32 | site;
}

static uint64_t key_of(uint64_t stack)
{
	return stack_hash_add(stack + hook_page.process, (uintptr_t)&this_call);
}

/* For a stack that is new, and whenever the hooks' own way is shut. */
static __attribute__((noinline)) void report_slowly(uint32_t code, struct raw_block block,
						    const struct arch_registers *registers,
						    const uintptr_t *slot)
{
	struct {
		char headroom[LANE_HEADROOM_BYTES];
		struct raw_block block;
		struct raw_callers callers;
		uint64_t padding;
	} event;
	uint64_t key;
	size_t bytes;

	block.ticks =
		code >> RAW_KIND_SHIFT == RAW_FREED ? 0 : (uint32_t)process_ticks() - block.ticks;
	block.flags |= BLOCK_TIMED;
	event.callers.layout = current_layout;
	block.stack = first_hash(event.callers.layout, code & RAW_VALUE_MASK);
	block.caller_count = (uint16_t)callers_list(event.callers.addresses, slot,
						    arch_frame_pointer(registers), &block.stack);
	event.block = block;
	key = key_of(block.stack);
	bytes = roundup(sizeof(block) +
				(block.caller_count + !!block.caller_count) * sizeof(uint64_t),
			RAW_BYTES);
	if (arch_append_fast(code, (uintptr_t)slot, &event.block, bytes))
		__atomic_store_n(&sent_stacks[key % SENT_STACKS], key, __ATOMIC_RELAXED);
	else
		lane_emit_long(code, (uintptr_t)slot, &event.block, bytes);
}

static inline void report(uint32_t code, const struct raw_block *block,
			  const struct arch_registers *registers, const uintptr_t *slot)
{
	uint64_t key = key_of(block->stack);

	if (!__libc_single_threaded)
		arch_order_clock();
	if (__atomic_load_n(&sent_stacks[key % SENT_STACKS], __ATOMIC_RELAXED) != key ||
	    !arch_append_fast(code, (uintptr_t)slot, block, sizeof(*block)))
		report_slowly(code, *block, registers, slot);
}

/* An unwinder that weft does not know may have left the call unseen; then its stub is gone. */
static bool is_nested(const uintptr_t *slot)
{
	const uintptr_t *outer = this_call.slot;

	return outer && (uintptr_t)outer - (uintptr_t)slot < ALLOCATOR_STACK_BYTES &&
	       stub_is(*outer) && heap_row_shift(stub_rows(stub_number(*outer))) >= 0;
}

static uint64_t product(uint64_t count, uint64_t size)
{
	uint64_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes;
}

bool heap_enter(const struct arch_registers *registers, const uintptr_t *slot, uint32_t site,
		enum allocator_form form)
{
	uint64_t first = arch_argument(registers, 0), second = arch_argument(registers, 1),
		 third = arch_argument(registers, 2);
	uint64_t old_block = form >= TAKES_BLOCK_AND_SIZE ? first : 0, stack;

	if (form == TAKES_BLOCK ? !old_block : is_nested(slot))
		return false;
	stack = callers_hash(slot, arch_frame_pointer(registers), first_hash(current_layout, site));
	if (old_block)
		report(raw_code(RAW_FREED, site),
		       &(struct raw_block){ .address = old_block, .stack = stack }, registers,
		       slot);
	if (form == TAKES_BLOCK)
		return false;
	this_call.slot = slot;
	this_call.site = site;
	this_call.stack = stack;
	this_call.old_block = old_block;
	this_call.place = form == TAKES_PLACE_ALIGNMENT_AND_SIZE ? (const uint64_t *)first : NULL;
	if (form == TAKES_SIZE)
		this_call.size = first;
	else if (form == TAKES_COUNT_AND_SIZE)
		this_call.size = product(first, second);
	else if (form == TAKES_BLOCK_COUNT_AND_SIZE)
		this_call.size = product(second, third);
	else
		this_call.size = this_call.place ? third : second;
	this_call.start_ticks = (uint32_t)process_ticks();
	return true;
}

void heap_leave(const struct arch_registers *registers, const uintptr_t *slot, bool ends_call)
{
	struct raw_block block = {
		.address = arch_result(registers),
		.size = this_call.size,
		.ticks = this_call.start_ticks,
		.stack = this_call.stack,
		.flags = ends_call ? BLOCK_ENDS_CALL : 0,
	};

	/* A signal handler on another stack has allocated meanwhile, and the call is forgotten. */
	if (this_call.slot != slot) {
		block.address = 0;
	} else if (this_call.place) {
		block.address = (uint32_t)block.address ? 0 : *this_call.place;
	} else if (!block.address && block.size && this_call.old_block) {
		block.address = this_call.old_block;
		block.flags |= BLOCK_KEPT;
	}
	this_call.slot = NULL;
	report(raw_code(RAW_ALLOCATED, this_call.site), &block, registers, slot);
}

void heap_land(uintptr_t sp)
{
	if ((uintptr_t)this_call.slot < sp)
		this_call.slot = NULL;
}
