/* A stack that has been seen is known by its hash, so the catalog is asked once for each. */
#include "user/capture/allocations.h"

#include <string.h>
#include <sys/param.h>

#include "user/filter/kernel_filter.h"

#define LARGEST_LUMP_NS 10000

#define FIELD(text, kind, bytes)                                \
	{                                                       \
		.name = (text), .type = (kind), .size = (bytes) \
	}
#define ADDRESS FIELD("address", VALUE_POINTER, 8)
#define NUMBER(text) FIELD(text, VALUE_UNSIGNED, 4)
#define SHAPE(...)                                                                \
	{                                                                         \
		SHAPE_DETAILS, COUNT_OF(((struct value_field[]){ __VA_ARGS__ })), \
			(const struct value_field[])                              \
		{                                                                 \
			__VA_ARGS__                                               \
		}                                                                 \
	}

/* The words after these fields mean nothing to a person. */
static const struct value_shape shapes[MEMORY_MARKS] = {
	[MEMORY_ALLOC] = SHAPE(ADDRESS, FIELD("size", VALUE_UNSIGNED, 8)),
	[MEMORY_FREE] = SHAPE(ADDRESS),
	[MEMORY_HIDDEN_FREE] = SHAPE(ADDRESS),
	[MEMORY_KEPT] = SHAPE(ADDRESS),
	[MEMORY_HEAP] = SHAPE(NUMBER("heap"), NUMBER("fork"), FIELD("exec", VALUE_BOOL, 4)),
	[MEMORY_FORK] = SHAPE(NUMBER("fork")),
};

void allocations_declare(struct catalog *catalog)
{
	static const char *const names[] = MEMORY_MARK_NAMES;

	for (size_t mark = 0; mark < MEMORY_MARKS; mark++) {
		catalog_add_function(
			catalog,
			&(struct trace_function){ names[mark],
						  .flags = FUNCTION_EVENT | FUNCTION_MEMORY },
			EVENT_MODULE);
		catalog_add_shape(catalog, &shapes[mark]);
	}
}

/*
 * Exact times would be most of the file, as they are noise. So a stack's time is paid out in lumps,
 * which grow with it: what stays owed is under a hundredth of it, and under LARGEST_LUMP_NS.
 */
static uint32_t pay_time(struct known_stack *known, uint32_t duration_ns)
{
	uint32_t paid_ns = known->owed_ns + duration_ns;

	known->spent_ns =
		(uint32_t)MIN((uint64_t)known->spent_ns + duration_ns, 100 * LARGEST_LUMP_NS);
	known->owed_ns = paid_ns < known->spent_ns / 100 ? paid_ns : 0;
	return paid_ns - known->owed_ns;
}

static __attribute__((noinline)) uint32_t find_frame(struct allocation_taker *taker, uint32_t site,
						     const void *words)
{
	struct raw_callers callers = { 0 };
	size_t count = taker->block.caller_count;

	if (count)
		memcpy(&callers, words, (1 + count) * sizeof(uint64_t));
	return catalog_stack(taker->catalog, taker->block.stack, site, &callers, count);
}

size_t allocations_take(struct allocation_taker *taker, const struct pair_run *run, uint32_t site)
{
	const size_t head = sizeof(struct raw_block) / RAW_BYTES, left = run->end - run->next - 1;
	struct raw_block *block = &taker->block;
	struct known_stack *known;
	size_t room = head;

	if (left >= head)
		memcpy(block, run->next + 1, sizeof(*block));
	if (block->caller_count)
		room += howmany((1 + block->caller_count) * sizeof(uint64_t), RAW_BYTES);
	if (room > left || block->caller_count > RAW_CALLER_LIMIT) {
		*block = (struct raw_block){ 0 };
		return left;
	}
	known = &taker->stacks[block->stack >> (64 - KNOWN_STACK_BITS)];
	if (known->hash != block->stack || !known->frame)
		*known = (struct known_stack){
			block->stack, .frame = find_frame(taker, site, run->next + 1 + head)
		};
	taker->stack = known;
	if (!(block->flags & BLOCK_TIMED))
		block->ticks = (uint32_t)run->next->low - block->ticks;
	taker->duration_ns =
		(uint32_t)(tick_span_ns(run->span, block->ticks) - run->span->start_ns);
	return room;
}

static inline void put_mark(struct nesting *nesting, enum memory_mark mark, const uint32_t *words,
			    size_t count)
{
	nesting_emit(nesting, EVENT_MARK, mark);
	nesting_attach_words(nesting, mark, words, count);
}

#define PUT_MARK(nesting, mark, ...)                               \
	put_mark(nesting, mark, (const uint32_t[]){ __VA_ARGS__ }, \
		 COUNT_OF(((const uint32_t[]){ __VA_ARGS__ })))
#define TWO_WORDS(number) (uint32_t)(number), (uint32_t)((number) >> 32)

void allocations_mark(const struct allocation_taker *taker, struct nesting *nesting, uint32_t kind)
{
	const struct raw_block *block = &taker->block;

	if (!block->address)
		return;
	if (kind == RAW_FREED)
		PUT_MARK(nesting, MEMORY_FREE, TWO_WORDS(block->address), taker->stack->frame);
	else if (block->flags & BLOCK_KEPT)
		PUT_MARK(nesting, MEMORY_KEPT, TWO_WORDS(block->address));
	else
		PUT_MARK(nesting, MEMORY_ALLOC, TWO_WORDS(block->address), TWO_WORDS(block->size),
			 taker->stack->frame, pay_time(taker->stack, taker->duration_ns));
}

/* For a mark between two runs. */
static void send_mark(const struct pairing *pairing, enum memory_mark mark, const uint32_t *words,
		      uint16_t count)
{
	const struct event event = { pairing->last_ns, EVENT_MARK, mark };
	const struct value_set set = { mark, 1, count };

	pairing->sink(pairing->context, &(struct batch){ &event, 1, &set, 1, words });
}

void allocations_mark_heap(const struct pairing *pairing, const struct lane_start *start)
{
	const uint32_t words[] = { start->process, start->fork_ticket,
				   !!(start->flags & LANE_NEW_IMAGE) };

	send_mark(pairing, MEMORY_HEAP, words, COUNT_OF(words));
}

void allocations_mark_fork(const struct pairing *pairing, uint32_t ticket)
{
	send_mark(pairing, MEMORY_FORK, &ticket, 1);
}
