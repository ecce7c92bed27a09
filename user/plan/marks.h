/* Four bits for each byte of a module's code: how it is reached, and whether a patch may use it. */
#pragma once

#include <stdint.h>

enum mark {
	MARK_JUMPED_TO = 1 << 0, /* a direct jump or call lands here */
	MARK_PINNED = 1 << 1, /* it is reached in a way that cannot be redirected */
	MARK_FREE = 1 << 2, /* it never runs */
	MARK_TAKEN = 1 << 3, /* a patch has it, or it is read or relocated as data */
	MARK_ALL = 15
};

struct marks {
	uint64_t start;
	uint64_t size;
	uint8_t *nibbles;
};

static inline unsigned int marks_at(const struct marks *marks, uint64_t address)
{
	uint64_t index = address - marks->start;

	if (index >= marks->size)
		return 0;
	return __atomic_load_n(&marks->nibbles[index / 2], __ATOMIC_RELAXED) >> (index % 2 * 4) &
	       MARK_ALL;
}

static inline void marks_change(struct marks *marks, uint64_t address, unsigned int clear,
				unsigned int set)
{
	uint64_t index = address - marks->start;
	unsigned int shift = index % 2 * 4;

	if (index < marks->size)
		marks->nibbles[index / 2] =
			(marks->nibbles[index / 2] & ~(clear << shift)) | set << shift;
}

static inline void marks_add(struct marks *marks, uint64_t address, unsigned int set)
{
	marks_change(marks, address, 0, set);
}

/* The same, while other threads do so too. */
static inline void marks_add_shared(struct marks *marks, uint64_t address, unsigned int set)
{
	uint64_t index = address - marks->start;
	uint8_t bits = (uint8_t)(set << index % 2 * 4);

	if (index < marks->size && ~marks_at(marks, address) & set)
		__atomic_fetch_or(&marks->nibbles[index / 2], bits, __ATOMIC_RELAXED);
}

/* All that any byte from @start to @end has. */
static inline unsigned int marks_within(const struct marks *marks, uint64_t start, uint64_t end)
{
	unsigned int found = 0;

	for (; start < end; start++)
		found |= marks_at(marks, start);
	return found;
}
