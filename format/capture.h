/*
 * Capturing values in a target. The recorder knows the types and the ABI, and gives the target rows
 * of steps. A row runs at a function's entry or exit, and each step adds bytes to a sample.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_STRING_BYTES 128
#define CAPTURE_ROW_BYTES 1024 /* the most that one row adds */
#define CAPTURE_READ_LIMIT 16 /* steps of one row that read memory, strings aside */

/* All rows of a recording lie in one table, and go by the index of their CAPTURE_ROW. 0 is none. */
#define CAPTURE_TABLE_STEPS (1u << 16)

/* A chain of tail calls has one exit, which runs up to this many different rows. */
#define CAPTURE_CHAIN_ROWS 4

enum capture_action {
	CAPTURE_ROW, /* `from` steps follow, which add at most `size` bytes */

	/* These add `size` bytes, a multiple of 8. Registers go by their numbers in DWARF. */
	CAPTURE_REGISTER, /* register `from` */
	CAPTURE_FLOAT_REGISTER,
	CAPTURE_CALLER, /* the true return address; 0 after a tail call */
	CAPTURE_LAYOUT, /* which modules lie where: see format/request.h */
	CAPTURE_CPU,

	/* These add `size` bytes, padded to a multiple of 8; if that fails, they set their `bit`.
	 */
	CAPTURE_STACK, /* `from` bytes above the return address */
	CAPTURE_MEMORY, /* behind the pointer at offset `from` in the sample */
	CAPTURE_COUNTERS, /* `from` is as in format/counters.h */
	CAPTURE_VARIABLE, /* at address `from` in the executable's ELF file */

	/* These come last. Each adds a struct sample_string, and its bytes padded likewise. */
	CAPTURE_STRING, /* behind the pointer at offset `from` */
	CAPTURE_COUNTED_STRING, /* the same, with its length at offset `size` */
};

struct capture_step {
	uint8_t action;
	uint8_t bit;
	uint16_t size;
	uint32_t from;
};

/* What a row has captured follows this. */
struct sample {
	uint16_t row;
	uint16_t bytes;
	uint16_t failed; /* a bit for each read */
	uint8_t kind; /* of the raw event that it belongs to */
	uint8_t more; /* another sample follows */
} __attribute__((aligned(8)));

#define SAMPLE_KIND_BITS (UINT64_C(0xff) << 48) /* in the word below */

/* In one store, since a load that spans several has to wait for them. */
static inline uint64_t sample_word(struct sample head)
{
	uint32_t high = head.failed | (uint32_t)head.kind << 16 | (head.more ? 1u << 24 : 0);

	return head.row | (uint32_t)head.bytes << 16 | high * (UINT64_C(1) << 32);
}

enum string_state {
	STRING_WHOLE,
	STRING_CUT, /* it goes on */
	STRING_NULL,
	STRING_UNREADABLE,
};

struct sample_string {
	uint32_t length;
	uint32_t state; /* an enum string_state */
};

/* The operand of a hook that captures. */
struct capture_rows {
	uint16_t entry;
	uint16_t exit;
};

static inline size_t capture_padded(size_t bytes)
{
	return (bytes + 7) & ~(size_t)7;
}
