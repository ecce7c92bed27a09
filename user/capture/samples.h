/* Turns the samples that a target has captured into values, and attaches those to their calls. */
#pragma once

#include <string.h>

#include "format/likely.h"
#include "user/capture/nesting.h"

#define PLACE_CACHE_BITS 10
#define LOWEST_MODULE 4096

/* One recorder thread's. Starts as zeroes. */
struct sampler {
	struct catalog *catalog;

	/* Of the raw event at hand. The target can change the bytes, but not these. */
	size_t count;
	struct taken_sample {
		struct sample head;
		const char *bytes;
	} samples[CAPTURE_CHAIN_ROWS];

	uint32_t layout;
	const struct module_span *spans; /* of that layout, ending with an empty one */
	struct module_span
		gaps[2]; /* between modules, where the latest pointers led: heap, stack */
	struct known_place {
		uint64_t address;
		uint32_t layout;
		bool is_caller;
		uint32_t shape;
		const char *symbol;
	} places[1 << PLACE_CACHE_BITS];

	struct counter_mark {
		bool is_numbered;
		uint32_t function, shape;
	} counter_marks[TRIGGER_READS][2];

	struct values values;
};

static inline uint64_t read_sample_word(const void *at)
{
	return __atomic_load_n((const uint64_t *)at, __ATOMIC_RELAXED);
}

static inline struct sample sample_of_word(uint64_t word)
{
	return (struct sample){ word, word >> 16, word >> 32, word >> 48, word >> 56 };
}

/* Takes the samples from @start on. Returns how many raw events' room they take; 0 if damaged. */
static inline size_t sampler_take(struct sampler *sampler, const void *start, const void *end)
{
	const char *at = start;
	struct taken_sample *sample = sampler->samples;

	sampler->count = 0;
	do {
		if (sample == sampler->samples + CAPTURE_CHAIN_ROWS ||
		    (const char *)end - at < (ptrdiff_t)sizeof(sample->head))
			return 0;
		sample->head = sample_of_word(read_sample_word(at));
		sample->bytes = at + sizeof(sample->head);
		at = sample->bytes + capture_padded(sample->head.bytes);
	} while (sample++->head.more);
	if (at > (const char *)end)
		return 0;
	sampler->count = (size_t)(sample - sampler->samples);
	return ((size_t)(at - (const char *)start) + RAW_BYTES - 1) / RAW_BYTES;
}

bool sampler_search_modules(struct sampler *sampler, uint32_t layout, uint64_t address);

/* Whether @address is known to lie in no module. */
static inline bool sampler_knows_gap(const struct sampler *sampler, uint32_t layout,
				     uint64_t address)
{
	const struct module_span *gaps = sampler->gaps;

	/* No branch tells them apart, since a function's pointers lead now here and now there. */
	return (layout == sampler->layout) &
	       ((address - gaps[0].start < gaps[0].size) |
		(address - gaps[1].start < gaps[1].size) | (address < LOWEST_MODULE));
}

/* Stores the words of the sample at @bytes in @room. Returns false if a pointer may have a name. */
static inline bool sampler_copy(struct sampler *sampler, const struct shortcut *shortcut,
				const char *bytes, uint32_t *room)
{
	const struct shortcut_piece *piece = shortcut->pieces, *const end = piece +
									    shortcut->piece_count;
	uint64_t value;
	uint32_t layout;

	memcpy(&layout, bytes + shortcut->layout_at, sizeof(layout));
	for (; piece < end; room += piece++->words) {
		memcpy(&value, bytes + piece->at, sizeof(value));
		memcpy(room, &value, sizeof(value));
		room[POINTER_WORDS - 1] = 0;
		if (unlikely((piece->words == POINTER_WORDS) &
			     !sampler_knows_gap(sampler, layout, value)) &&
		    sampler_search_modules(sampler, layout, value))
			return false;
	}
	return true;
}

/* For the tight loop: the values of a recipe with one group, whose words go to @room. */
const struct values *sampler_pick(struct sampler *sampler, const struct recipe *recipe,
				  struct sample head, const char *bytes, uint32_t *room);

/* Before a push or a pop: a mark for each watched value that has changed. */
void sampler_watch(struct sampler *sampler, struct nesting *nesting, const struct recipe *recipe,
		   bool after_push);

/* After it: its values. */
void sampler_attach(struct sampler *sampler, struct nesting *nesting, const struct recipe *recipe);

/* An entry whose exit will bring no values: says that its result is unknown. */
void sampler_forgo_result(struct nesting *nesting, const struct recipe *exit);

/* A function that reports itself is entered first, and pushed when its report comes. */
void sampler_hold(struct sampler *sampler, struct pairing *pairing, uint32_t function,
		  const struct recipes *recipes);
void sampler_release(struct nesting *nesting, uint32_t function);
