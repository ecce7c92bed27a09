/*
 * A window is a run of plain events within less time than a call must last. So any call that begins
 * and ends in it is quick, and only the other exits and entries need their times worked out.
 */
#include "format/skim.h"

#include <string.h>
#include <sys/param.h>

#include "format/layout.h"

#define WINDOW_EVENTS 2048
#define FIRST_WINDOW_EVENTS 256 /* little is wasted if it ends early */
#define LEAST_WINDOW_EVENTS 24
#define LIST_LIMIT 256
#define LEAST_ROOM 8
#define WORD_DELTAS sizeof(uint64_t)
#define EACH_BYTE UINT64_C(0x0101010101010101)
#define EVEN_BYTES UINT64_C(0x00ff00ff00ff00ff)

struct window {
	size_t limit; /* the most events that it may have */
	uint32_t units[WINDOW_EVENTS / WORD_DELTAS + 1]; /* that pass before each word of deltas */

	/* What it has. */
	size_t op_count;
	size_t event_count;
	size_t exit_count;
	size_t open_count;
	uint16_t exits[LIST_LIMIT];
	struct open_entry {
		uint16_t op;
		uint16_t event;
	} open[LIST_LIMIT];
};

static inline uint64_t word_of_deltas(const struct skim_place *place, size_t word)
{
	uint64_t deltas;

	memcpy(&deltas, place->deltas->at + word * WORD_DELTAS, sizeof(deltas));
	return deltas;
}

static inline uint32_t sum_of_bytes(uint64_t word)
{
	return ((word & EVEN_BYTES) + (word >> 8 & EVEN_BYTES)) * (EVEN_BYTES & EACH_BYTE) >> 48;
}

static inline bool has_long_delta(uint64_t word)
{
	_Static_assert(DELTA_LONG == UINT8_MAX, "it is a zero byte in the complement");
	return (~word - EACH_BYTE) & word & EACH_BYTE << 7;
}

static void measure(struct window *window, const struct skim_place *place, size_t most_events,
		    uint64_t most_units)
{
	const size_t words = MIN(place->deltas->left, most_events) / WORD_DELTAS;
	uint32_t units = 0;
	size_t word = 0;

	for (; word < words; word++) {
		uint64_t deltas = word_of_deltas(place, word);

		window->units[word] = units;
		units += sum_of_bytes(deltas);
		if (unlikely(units > most_units || has_long_delta(deltas)))
			break;
	}
	window->limit = word * WORD_DELTAS;
}

static inline uint64_t time_of(const struct window *window, const struct skim_place *place,
			       size_t event)
{
	const size_t word = event / WORD_DELTAS, later = WORD_DELTAS - 1 - event % WORD_DELTAS;
	uint64_t units =
		window->units[word] + sum_of_bytes(word_of_deltas(place, word) << 8 * later);

	return place->time_ns + units * place->unit_ns;
}

/* Lists the exits of earlier calls, and the entries that are left open, up to these limits. */
static void match(struct window *window, const struct skim_place *place,
		  const struct skim_rule *rule, size_t exit_limit, size_t open_limit)
{
	const uint16_t *const ops = (const void *)place->ops->at;
	const size_t op_limit = place->ops->left / sizeof(*ops), limit = window->limit;
	const uint32_t code_limit = place->code_limit;
	const uint8_t *const traits = rule->traits, wanted = rule->wanted;
	size_t op = 0, event = 0, exit_count = 0;
	ptrdiff_t open = 0;

	for (; op < op_limit; op++) {
		const uint32_t code = ops[op] >> OP_EXIT_BITS, before = ops[op] & OP_EXIT_MASK;
		const uint32_t enters = code != OP_EXIT, pops = before + !enters;
		ptrdiff_t left = open - pops;

		if (unlikely(event + before >= limit || code == OP_RARE || code >= code_limit))
			break;
		if (wanted &&
		    unlikely(traits[(code - OP_FIRST_FUNCTION) & -enters] & wanted & -enters))
			break;
		if (unlikely((size_t)left >= open_limit)) {
			if (left >= 0 || exit_count - left > exit_limit)
				break;
			for (; left < 0; left++)
				window->exits[exit_count++] = (uint16_t)(event + pops + left);
		}
		event += before;
		window->open[left] = (struct open_entry){ (uint16_t)op, (uint16_t)event++ };
		open = left + enters;
	}
	window->op_count = op;
	window->event_count = event;
	window->exit_count = exit_count;
	window->open_count = (size_t)open;
}

static inline uint32_t function_of(const struct skim_place *place, struct open_entry entry)
{
	return (((const uint16_t *)place->ops->at)[entry.op] >> OP_EXIT_BITS) - OP_FIRST_FUNCTION;
}

/* The first of @gaps holds those that were left out since the last event that was stored. */
static void store(const struct window *window, const struct skim_place *place, struct event *events,
		  uint32_t *gaps)
{
	uint32_t next = -*gaps;

	for (size_t at = 0; at < window->exit_count + window->open_count; at++) {
		const struct open_entry *entry =
			at < window->exit_count ? NULL : &window->open[at - window->exit_count];
		const uint32_t event = entry ? entry->event : window->exits[at];

		*events++ = (struct event){ time_of(window, place, event),
					    entry ? EVENT_ENTRY : EVENT_EXIT,
					    entry ? function_of(place, *entry) : 0 };
		*gaps++ = event - next;
		next = event + 1;
	}
	*gaps = (uint32_t)window->event_count - next;
}

size_t skim_calls(struct skim_place *place, const struct skim_rule *rule, struct event *events,
		  uint32_t *gaps, size_t capacity)
{
	const uint64_t quick_units = (rule->quick_ns - 1) / place->unit_ns;
	const size_t lowest_depth = place->depth - MIN(place->depth, rule->exits);
	struct window window;
	size_t count = 0, reach = FIRST_WINDOW_EVENTS;

	*gaps = 0;
	while (capacity - count >= LEAST_ROOM && place->time_ns <= place->last_ns) {
		const size_t room = MIN((capacity - count) / 2, LIST_LIMIT);

		measure(&window, place, reach,
			MIN(quick_units, (place->last_ns - place->time_ns) / place->unit_ns));
		if (window.limit < LEAST_WINDOW_EVENTS)
			break;
		match(&window, place, rule, MIN(room, place->depth - lowest_depth), room);
		if (!window.event_count)
			break;
		store(&window, place, events + count, gaps + count);
		count += window.exit_count + window.open_count;
		place->depth += window.open_count - window.exit_count;
		place->time_ns = time_of(&window, place, window.event_count - 1);
		scan_part(place->ops, window.op_count * sizeof(uint16_t));
		scan_part(place->deltas, window.event_count);
		if (window.event_count + OP_EXIT_MASK < window.limit)
			break;
		reach = WINDOW_EVENTS;
	}
	return count;
}
