/* Runs rows of capture steps. Like the hooks, it is safe on any thread and in any handler. */
#include "inproc/capture.h"

#include <link.h>
#include <sys/param.h>
#include <sys/rseq.h>

#include "format/likely.h"
#include "format/plan.h"
#include "inproc/bytes.h"
#include "inproc/counters.h"
#include "inproc/gate.h"
#include "inproc/heap.h"
#include "inproc/lane.h"
#include "inproc/modules.h"
#include "inproc/peek.h"
#include "inproc/process.h"
#include "inproc/stub.h"
#include "inproc/system.h"

#define ROW_BITS 16
#define SHORT_ROW_BYTES 320

/* A step may store a word more than it adds, and the event is padded. */
#define SPARE_BYTES (LANE_HEADROOM_BYTES + (size_t)2 * RAW_BYTES)

typedef uint64_t word __attribute__((may_alias, aligned(1)));

struct call {
	const struct arch_registers *registers;
	uintptr_t *slot;
	uint32_t kind;
};

static struct capture_step rows[CAPTURE_TABLE_STEPS];
static size_t known_steps;

void capture_learn_rows(const void *table, size_t steps)
{
	if (steps <= known_steps || steps > CAPTURE_TABLE_STEPS)
		return;
	memcpy(rows + known_steps, (const char *)table + known_steps * sizeof(*rows),
	       (steps - known_steps) * sizeof(*rows));
	known_steps = steps;
}

void capture_replace_rows(const void *table, size_t steps)
{
	if (steps < known_steps || memcmp(rows, table, known_steps * sizeof(*rows)) != 0) {
		stub_forget_rows();
		known_steps = 0;
	}
	capture_learn_rows(table, steps);
}

bool capture_is_wanted(void)
{
	return known_steps;
}

static uint64_t current_cpu(void)
{
	uint32_t cpu = UINT32_MAX;

	if (hook_page.rseq)
		cpu = ((const struct rseq *)(arch_thread_pointer() + __rseq_offset))->cpu_id;
	if ((int32_t)cpu < 0)
		sys(SYS_getcpu, (long)&cpu);
	return cpu;
}

static char *add_string(const struct call *call, char *out, uintptr_t address, uint64_t length,
			bool counted)
{
	char *text = out + sizeof(struct sample_string);
	/* One byte more tells whether it ends right at the limit. */
	size_t wanted = counted ? MIN(length, CAPTURE_STRING_BYTES) : CAPTURE_STRING_BYTES + 1;
	size_t got = address ? peek(text, address, wanted, !counted, (uintptr_t)call->slot) : 0;
	bool whole = counted ? got == length : got && !text[got - 1];
	uint64_t state = whole	 ? STRING_WHOLE :
			 got	 ? STRING_CUT :
			 address ? STRING_UNREADABLE :
				   STRING_NULL;

	length = MIN(got - (whole && !counted), CAPTURE_STRING_BYTES);
	*(word *)out = length | state << 32;
	return text + capture_padded(length);
}

/* The steps that are too rare or too long to slow the others down. */
static __attribute__((noinline)) char *run_step(const struct call *call,
						const struct capture_step *step, const char *data,
						char *out, uint64_t *failed)
{
	uintptr_t slot = (uintptr_t)call->slot, address = slot + step->from;

	switch (step->action) {
	case CAPTURE_FLOAT_REGISTER:
		arch_read_float(step->from, out);
		return out + step->size;
	case CAPTURE_CALLER:
		*(word *)out = stub_is(*call->slot) ? 0 : *call->slot;
		return out + step->size;
	case CAPTURE_CPU:
		*(word *)out = current_cpu();
		return out + step->size;
	case CAPTURE_STRING:
		return add_string(call, out, *(const word *)(data + step->from), 0, false);
	case CAPTURE_COUNTED_STRING:
		return add_string(call, out, *(const word *)(data + step->from),
				  *(const word *)(data + step->size), true);
	case CAPTURE_COUNTERS:
		memset(out, 0, step->size);
		*failed |= (uint64_t)!counters_read(step->from, (uint64_t *)out) << step->bit;
		return out + step->size;
	case CAPTURE_MEMORY:
		address = *(const word *)(data + step->from);
		break;
	case CAPTURE_VARIABLE:
		address = _r_debug.r_map->l_addr + step->from;
		break;
	default:
		break;
	}
	if (!address || peek(out, address, step->size, false, slot) < step->size) {
		*failed |= 1u << step->bit;
		memset(out, 0, step->size);
	}
	return out + capture_padded(step->size);
}

/* Returns the end of the sample that it makes at @start. */
static inline __attribute__((always_inline)) char *run_row(const struct call *call, uint16_t row,
							   bool more, char *start)
{
	struct sample *sample = (struct sample *)start;
	const struct capture_step *step = &rows[row] + 1, *end = step + rows[row].from;
	char *const data = (char *)(sample + 1), *out = data;
	uint64_t failed = 0;

	for (; step < end; step++) {
		if (likely(step->action == CAPTURE_REGISTER))
			*(word *)out = call->registers->by_number[step->from];
		else if (step->action == CAPTURE_LAYOUT)
			*(word *)out = current_layout;
		else
			out = run_step(call, step, data, out, &failed) - sizeof(word);
		out += sizeof(word);
	}
	*(word *)sample = sample_word((struct sample){ row, out - data, failed, call->kind, more });
	return out;
}

static inline void append(const struct call *call, uint32_t site, char *start, const char *end)
{
	size_t bytes = roundup((size_t)(end - start), RAW_BYTES);
	uint32_t code = raw_code(RAW_VALUES, site);

	if (!arch_append_fast(code, (uintptr_t)call->slot, start, bytes))
		lane_emit_long(code, (uintptr_t)call->slot, start, bytes);
}

_Static_assert((CAPTURE_CHAIN_ROWS - 1) * (sizeof(struct sample) + CAPTURE_ROW_BYTES) <=
		       LONGEST_PAYLOAD_BYTES,
	       "all but one row fit a block");

/* Takes only as much of the stack as these rows need. */
static __attribute__((noinline)) void record_long(struct call call, uint32_t site, uint64_t chain)
{
	size_t room = SPARE_BYTES;
	char *start, *end;

	for (uint64_t left = chain; left; left >>= ROW_BITS)
		room += sizeof(struct sample) + rows[(uint16_t)left].size;
	/* As in a longer chain, one function then has no values. */
	if (room - SPARE_BYTES > LONGEST_PAYLOAD_BYTES)
		chain &= UINT64_MAX >> ROW_BITS;
	start = end = (char *)__builtin_alloca(room) + LANE_HEADROOM_BYTES;
	for (; chain; chain >>= ROW_BITS)
		end = run_row(&call, (uint16_t)chain, chain >> ROW_BITS, end);
	append(&call, site, start, end);
}

/* @chain holds up to CAPTURE_CHAIN_ROWS rows, and at least one, which may be row 0. */
static inline __attribute__((always_inline)) void record(struct call call, uint32_t site,
							 uint64_t chain)
{
	uint64_t room[(SPARE_BYTES + sizeof(struct sample) + SHORT_ROW_BYTES) / sizeof(uint64_t)];
	char *start = (char *)room + LANE_HEADROOM_BYTES;

	if (chain >> ROW_BITS || rows[chain].size > SHORT_ROW_BYTES)
		record_long(call, site, chain);
	else
		append(&call, site, start, run_row(&call, (uint16_t)chain, false, start));
}

/* Gives the slot a stub whose exit runs @row too. */
static void join_chain(uintptr_t *slot, uint16_t row)
{
	uint32_t stub = stub_number(*slot);
	uint64_t chain = stub_rows(stub);

	for (uint64_t left = chain; left; left >>= ROW_BITS)
		if ((uint16_t)left == row)
			return;
	if (!row || chain >> (CAPTURE_CHAIN_ROWS - 1) * ROW_BITS)
		return;
	stub = stub_find(stub_returns[stub], chain << ROW_BITS | row);
	if (stub)
		*slot = stub_address(stub) + STUB_RETURN_OFFSET;
}

/* An allocation must not be missed, so in a chain that is full the oldest row makes way. */
static uintptr_t await_block(uintptr_t *slot)
{
	uint32_t stub;

	if (!stub_is(*slot)) {
		stub = stub_find(*slot, ALLOCATOR_ROW);
		return stub ? stub_address(stub) : 0;
	}
	stub = stub_number(*slot);
	stub = stub_find(stub_returns[stub], stub_rows(stub) << ROW_BITS | ALLOCATOR_ROW);
	if (stub)
		*slot = stub_address(stub) + STUB_RETURN_OFFSET;
	return 0;
}

uintptr_t capture_entry(const struct arch_registers *registers, uintptr_t *slot, const char *place)
{
	struct capture_rows wanted = arch_hook_rows(place);
	uint32_t argument = arch_hook_argument(slot, place), stub = 0;
	struct call call = { registers, slot, argument >> RAW_KIND_SHIFT };
	bool by_tail_call = stub_is(*slot);

	if (call.kind == RAW_ALLOCATED)
		return heap_enter(registers, slot, argument & RAW_VALUE_MASK, wanted.entry) ?
			       await_block(slot) :
			       0;
	if (call.kind == RAW_ENTRY && by_tail_call) {
		call.kind = RAW_TAIL_ENTRY;
		join_chain(slot, wanted.exit);
	} else if (call.kind == RAW_ENTRY) {
		stub = stub_find(*slot, wanted.exit);
		call.kind = stub ? RAW_ENTRY : RAW_BARE_ENTRY;
	} else if (call.kind == RAW_BARE_ENTRY && by_tail_call) {
		call.kind = RAW_BARE_TAIL_ENTRY;
	}
	record(call, argument, wanted.entry);
	if (call.kind == RAW_BARE_TAIL_ENTRY)
		stub_unwrap(slot);
	return stub ? stub_address(stub) : 0;
}

void capture_exit(const struct arch_registers *registers, uintptr_t *slot, const char *place)
{
	const struct call call = { registers, slot, RAW_EXIT };
	uint64_t chain = stub_rows(stub_number((uintptr_t)place));
	int shift = heap_row_shift(chain);

	if (gate_is_working)
		gate_leave((uintptr_t)slot);
	if (unlikely(shift >= 0)) {
		chain = chain >> shift >> ROW_BITS << shift |
			(chain & ((UINT64_C(1) << shift) - 1));
		heap_leave(registers, slot, !chain);
		if (!chain)
			return;
	}
	record(call, EXIT_FROM_STUB, chain);
}
