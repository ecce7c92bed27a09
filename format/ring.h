/*
 * The memory that targets share with the recorder: a pool of blocks, which threads fill with raw
 * events. Each thread writes one chain of blocks, its lane; the recorder follows the chain and
 * gives the blocks back. The hooks include this file too.
 *
 * Every step that a target takes here is one store or one compare-and-swap, so it may be killed
 * anywhere. It may also scribble anywhere: the recorder checks whatever it reads.
 */
#pragma once

#define BLOCK_BYTES 8192
#define BLOCK_HEADER_BYTES 64
#define RAW_BYTES 16

/* A raw event's code is its kind above a 24-bit value. */
#define RAW_KIND_SHIFT 24
#define RAW_VALUE_MASK ((1 << RAW_KIND_SHIFT) - 1)

/* The address of these is that of the call's return address; an entry's value is its site id. */
#define RAW_ENTRY 0
#define RAW_EXIT 1 /* value: EXIT_FROM_STUB or 0 */
#define RAW_TAIL_ENTRY 2 /* it shares the stub of the function that jumped to it */
#define RAW_BARE_ENTRY 3 /* it has no stub */
#define RAW_BARE_TAIL_ENTRY 4
#define RAW_UNWRAPPED 5 /* a call has lost its stub */

/* Such an exit has had an entry. Others need not: setjmp returns twice. */
#define EXIT_FROM_STUB (1 << (RAW_KIND_SHIFT - 1))

#define RAW_SCOPE_EXIT 6 /* value: the low bits of the function's address */
#define RAW_LANDED 7 /* a longjmp goes on with this stack pointer */
#define RAW_FORK 8 /* value: a ticket, which the child's lane repeats */
#define RAW_EXEC 9 /* the thread is about to try one */
#define RAW_LOST 10 /* address: how many events were dropped */
#define RAW_SIGNAL 11 /* value: one of the header's signals, which has come */

/* These are followed by a union raw_payload. */
#define RAW_SCOPE_ENTRY 12 /* -finstrument-functions */
#define RAW_LANDING 13 /* an unwinder is about to run a handler or a destructor */
#define RAW_STACK 14 /* memory is made a coroutine's or a signal handler's stack */
#define RAW_NAME 15 /* the thread names itself */
#define RAW_KINDS 16

/* From an interpreter: see format/python.h. The last two have payloads of any size. */
#define RAW_PYTHON_STEP 18
#define RAW_PYTHON_GAP 19
#define RAW_PYTHON_FUNCTION 20 /* value: the number that it defines */
#define RAW_PYTHON_VALUES 21

/* An entry or an exit, followed by the samples of format/capture.h, which say its kind. */
#define RAW_VALUES 0xff

/* Followed by a struct raw_block of format/allocation.h. The value is the allocator's site id. */
#define RAW_ALLOCATED 22
#define RAW_FREED 23

/* From include/weft.h: see format/annotation.h. */
#define RAW_ANNOTATION 24
#define RAW_CONTROL 25 /* value: WEFT_ON_, WEFT_OFF_ or WEFT_SNAPSHOT_ */

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RAW_TICK_BITS 48
#define TASK_NAME_BYTES 16

/* Bits 0 to 47 are ticks, 48 to 79 the code, and 80 to 127 an address on the stack. */
struct raw_event {
	uint64_t low;
	uint64_t high;
};

union raw_payload {
	struct {
		uint64_t function;
		uint32_t layout; /* which modules lie where: see format/request.h */
		uint32_t call_site; /* low bits; inlined functions share their host's */
	} scope;
	struct {
		uint64_t low;
		uint64_t high;
	} stack;
	uint64_t landing_sp;
	char name[TASK_NAME_BYTES];
};

static inline uint32_t raw_code(uint32_t kind, uint32_t value)
{
	return kind << RAW_KIND_SHIFT | (value & RAW_VALUE_MASK);
}

static inline bool raw_has_payload(uint32_t kind)
{
	return kind >= RAW_SCOPE_ENTRY && kind < RAW_KINDS;
}

static inline struct raw_event raw_event_make(uint64_t ticks, uint32_t code, uint64_t address)
{
	return (struct raw_event){ ticks << 16 >> 16 | (uint64_t)code << 48,
				   code >> 16 | address << 16 };
}

static inline uint32_t raw_event_code(struct raw_event event)
{
	return (uint32_t)(event.low >> 48 | event.high << 16);
}

static inline uint64_t raw_event_address(struct raw_event event)
{
	return event.high >> 16;
}

enum lane_flags {
	LANE_NEW_IMAGE = 1 << 0, /* the first thread after an exec */
	LANE_FOREIGN_IDS = 1 << 1, /* pid and tid may not be those that the recorder sees */
};

/* What a lane's first block holds before its events. */
struct lane_start {
	uint32_t process; /* new at each fork and exec */
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid;
	uint32_t fork_ticket; /* 0 unless it goes on from a RAW_FORK */
	uint32_t flags;
	uint64_t storage; /* of its thread-local data, if it has its own */
	uint64_t stack_low;
	uint64_t stack_high;
	char name[TASK_NAME_BYTES];
};

/* Blocks go by their index in the pool. Block 0 is the pool's header, so 0 means none. */
struct block {
	uint32_t used; /* bytes, with this header: storing it commits an event */
	uint32_t next; /* in the lane; it counts only once that block holds an event */
	uint32_t link; /* in a free list, or in the list of new lanes */
	uint32_t index;
	uint32_t tid; /* of the thread that holds it; 0 when it is free */
	uint8_t unused[BLOCK_HEADER_BYTES - 5 * sizeof(uint32_t)];
	uint8_t data[BLOCK_BYTES - BLOCK_HEADER_BYTES];
};

/*
 * A target maps one segment, and the next only when it has more threads than that can serve.
 *
 * Since every thread holds a block, those of the later segments are half blocks. They overlap: each
 * has its header in its first half and its events in its second, after the header of the next. So
 * the hooks fill them like any other, from a higher `used`.
 */
#define WHOLE_BLOCKS 2048
#define HALF_BLOCK_BYTES (BLOCK_BYTES / 2)
#define SEGMENT_BYTES ((size_t)WHOLE_BLOCKS * BLOCK_BYTES)
#define POOL_SEGMENTS 33

/* It fits any block, after a lane_start, a RAW_LOST and its own event. */
#define LONGEST_PAYLOAD_BYTES                                                \
	(HALF_BLOCK_BYTES - BLOCK_HEADER_BYTES - sizeof(struct lane_start) - \
	 2 * sizeof(struct raw_event))

static inline size_t block_offset(uint32_t index)
{
	return ((size_t)index + (index < WHOLE_BLOCKS ? index : WHOLE_BLOCKS)) * HALF_BLOCK_BYTES;
}

static inline uint32_t block_index_at(size_t offset)
{
	return offset < SEGMENT_BYTES ? offset / BLOCK_BYTES :
					offset / HALF_BLOCK_BYTES - WHOLE_BLOCKS;
}

/* What `used` is in an empty one. */
static inline uint32_t block_start_bytes(uint32_t index)
{
	return BLOCK_HEADER_BYTES + (index < WHOLE_BLOCKS ? 0 : HALF_BLOCK_BYTES);
}

/* What targets could not do, for the recorder to put in the trace. */
enum pool_trouble {
	TROUBLE_LIBRARY, /* the recorder was out of reach when a library was loaded */
	TROUBLE_EXEC, /* or when a program was executed */
	TROUBLE_STUBS, /* the arena is full */
	TROUBLE_MODULES, /* a process has more than REQUEST_MODULE_LIMIT */
	TROUBLE_THREADS, /* one was refused a lane */
	TROUBLE_CLOCK, /* a sandbox forbids reading the clock */
	TROUBLE_NO_RSEQ, /* nothing is lost, but each event costs two system calls */
	POOL_TROUBLES
};

#define GATE_UNLIMITED UINT32_MAX
#define CALIBRATION_CALLS 128

/* As much of the filter as lets a target skip calls. */
struct gate_settings {
	uint32_t levels; /* -D, or GATE_UNLIMITED; 0 if nothing may be skipped */
	uint32_t selects; /* nothing is shown outside a GATE_SELECT function */
};

struct pool_header {
	uint32_t
		recorder; /* a robust futex: it holds the recorder's tid for as long as it drains */
	uint64_t vdso_clock; /* 0 if ticks are the CPU's; else clock_gettime's offset in the vDSO */
	uint32_t block_limit; /* blocks below this may be used */
	uint64_t signals; /* bit N - 1 if targets are to catch signal N, for --signal */
	struct gate_settings gate;
	uint32_t troubles; /* a bit for each */
	uint32_t switches_tracing; /* set before the first such RAW_CONTROL */
	uint32_t writes_code; /* the recorder has checked a trampoline, and is about to change it */
	uint32_t is_attached; /* targets drop events rather than wait for a block */
	uint32_t wants_farewells; /* see REQUEST_FAREWELL */
	uint64_t calibration_ticks; /* what tracing CALIBRATION_CALLS calls takes; 0 until known */

	_Alignas(64) uint64_t recent_ticks; /* for threads that may not read a clock */
	uint64_t lost_events;
	uint32_t new_lanes; /* a stack of first blocks */
	uint32_t last_serial; /* for processes and fork tickets */
	uint32_t last_python_function;
	uint32_t refills; /* a futex, which changes when blocks have been given back */
	uint32_t starved; /* a thread waits on it */
	uint32_t lane_room; /* how many more may start: if all blocks were held, no lane could move
			       on */
	uint32_t is_full; /* there is none, and no use in waiting, as all their threads live */

	struct pool_segment {
		_Alignas(64) uint64_t free; /* a stack of blocks, below a count of its changes */
		uint32_t touched; /* its blocks from this one on were never used */
	} segments[POOL_SEGMENTS];
};

_Static_assert(sizeof(struct block) == BLOCK_BYTES, "the hooks count on it");
_Static_assert(sizeof(struct lane_start) % RAW_BYTES == 0, "events follow it");
_Static_assert(sizeof(struct pool_header) <= BLOCK_BYTES, "it lies in block 0");

static inline uint64_t free_list_with_top(uint64_t list, uint32_t index)
{
	return ((list >> 32) + 1) << 32 | index;
}

static inline void pool_free_block(struct pool_header *pool, struct block *block, uint32_t index)
{
	uint64_t *list = &pool->segments[block_offset(index) / SEGMENT_BYTES].free;
	uint64_t old = __atomic_load_n(list, __ATOMIC_RELAXED);

	block->tid = 0;
	do {
		block->link = (uint32_t)old;
	} while (!__atomic_compare_exchange_n(list, &old, free_list_with_top(old, index), true,
					      __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
}

#endif
