/*
 * A head is: how many events on its owner is, its shape, and a 16-bit count of words. The words
 * have a column of their own.
 */
#include "format/value_columns.h"

#include <string.h>
#include <sys/param.h>

#define HEAD_BYTES_LIMIT 16
#define SHORT_HEAD_BYTES 5
#define PIECE_WORDS 4
#define SHORT_SET_WORDS (4 * PIECE_WORDS)

/* Returns the end of the head, before which its count of words is yet to be stored. */
static inline uint8_t *open_count(uint8_t *head, size_t distance, uint32_t shape)
{
	return put_leb128(put_leb128(head, distance), shape) + sizeof(uint16_t);
}

void value_columns_take(struct value_packer *packer, struct bytes columns[COLUMN_COUNT],
			struct batch *batch, size_t appended)
{
	struct bytes *heads = &columns[COLUMN_VALUE_HEADS];
	const struct value_set *set = batch->sets, *const end = set + batch->set_count;
	const size_t earlier = columns[COLUMN_DELTAS].size - appended;
	size_t last_owner = packer->owner, word_count = 0;
	uint8_t *head;

	if (!bytes_reserve(heads, batch->set_count * HEAD_BYTES_LIMIT))
		return;
	head = heads->data + heads->size;
	for (; set < end && set->after <= appended; set++) {
		head = open_count(head, earlier + set->after - last_owner, set->shape);
		memcpy(head - sizeof(set->word_count), &set->word_count, sizeof(set->word_count));
		last_owner = earlier + set->after;
		word_count += set->word_count;
	}
	heads->size = (size_t)(head - heads->data);
	bytes_put(&columns[COLUMN_VALUE_WORDS], batch->words, word_count * sizeof(*batch->words));
	packer->owner = last_owner;
	batch->words += word_count;
	batch->sets = set;
	batch->set_count = (size_t)(end - set);
}

size_t value_columns_split(struct value_packer *packer, struct bytes columns[COLUMN_COUNT],
			   const struct event *events, size_t count, struct event *others)
{
	struct bytes *heads = &columns[COLUMN_VALUE_HEADS], *words = &columns[COLUMN_VALUE_WORDS];
	const size_t earlier = columns[COLUMN_DELTAS].size;
	const struct event *event = events, *const end = events + count;
	size_t owner = earlier, last_owner = packer->owner;
	uint16_t word_count = 0;
	uint32_t *word;
	uint8_t *head;

	if (!bytes_reserve(heads, count * HEAD_BYTES_LIMIT) ||
	    !bytes_reserve(words, count * sizeof(*word)))
		return 0;
	head = heads->data + heads->size;
	word = BYTES_ITEMS(words, uint32_t) + BYTES_COUNT(words, uint32_t);
	if (last_owner)
		memcpy(&word_count, head - sizeof(word_count), sizeof(word_count));
	while (event < end) {
		const struct event *first = event, *limit;

		if (!event_is_attached(event->kind)) {
			others[owner++ - earlier] = *event++;
			continue;
		}
		if (event->kind == EVENT_VALUES && owner) {
			head = open_count(head, owner - last_owner, event->value);
			last_owner = owner;
			word_count = 0;
			first = ++event;
		} else if (!owner || owner != last_owner || word_count == VALUE_WORD_LIMIT) {
			event++;
			continue;
		}
		limit = event + MIN(end - event, VALUE_WORD_LIMIT - word_count);
		while (event < limit && event->kind == EVENT_WORD)
			*word++ = event++->value;
		word_count += (uint16_t)(event - first);
		memcpy(head - sizeof(word_count), &word_count, sizeof(word_count));
	}
	packer->owner = last_owner;
	heads->size = (size_t)(head - heads->data);
	words->size = (size_t)((uint8_t *)word - words->data);
	return owner - earlier;
}

static inline void find_next_head(struct value_weaver *weaver)
{
	weaver->has_head = weaver->heads.left;
	weaver->owners_to_go = weaver->has_head ? scan_number(&weaver->heads) : UINT64_MAX;
}

void value_weaver_start(struct value_weaver *weaver, const struct bytes columns[COLUMN_COUNT],
			uint32_t shape_count)
{
	weaver->heads = scanner_of(&columns[COLUMN_VALUE_HEADS]);
	weaver->words = scanner_of(&columns[COLUMN_VALUE_WORDS]);
	weaver->shape_count = shape_count;
	weaver->words_due = weaver->next = weaver->count = 0;
	weaver->owner.kind = EVENT_KINDS;
	find_next_head(weaver);
}

/* Returns false if the values that are due make no sense, and skips them. */
static inline bool open_head(struct value_weaver *weaver, struct event *event)
{
	uint64_t shape = scan_number(&weaver->heads);
	struct scanner count = scan_part(&weaver->heads, sizeof(uint16_t));
	size_t words = count.failed ? SIZE_MAX : (size_t)(count.at[0] | count.at[1] << 8);
	uint32_t owner = weaver->owner.kind;

	find_next_head(weaver);
	if (words > MIN(VALUE_WORD_LIMIT, weaver->words.left / sizeof(uint32_t))) {
		weaver->heads.left = 0;
		find_next_head(weaver);
	} else if (shape >= weaver->shape_count || (owner > EVENT_SUSPEND && owner != EVENT_MARK)) {
		scan_part(&weaver->words, words * sizeof(uint32_t));
	} else {
		*event = (struct event){ weaver->owner.time_ns, EVENT_VALUES, (uint32_t)shape };
		weaver->words_due = words;
		return true;
	}
	weaver->damaged = true;
	return false;
}

static inline void spell_words(struct event *events, uint64_t time_ns, const uint8_t *words,
			       size_t count)
{
	uint32_t word;

#pragma GCC unroll 4
	for (size_t at = 0; at < count; at++) {
		memcpy(&word, words + at * sizeof(word), sizeof(word));
		events[at] = (struct event){ time_ns, EVENT_WORD, word };
	}
}

static inline size_t weave_words(struct value_weaver *weaver, struct event *events, size_t room)
{
	const size_t count = MIN(weaver->words_due, room);

	if (!count)
		return 0;
	spell_words(events, weaver->owner.time_ns, weaver->words.at, count);
	scan_part(&weaver->words, count * sizeof(uint32_t));
	weaver->words_due -= count;
	return count;
}

/* Most heads have up to two bytes of shape, and the next one's distance has one. */
struct short_head {
	uint32_t shape;
	size_t word_count;
	uint8_t distance; /* of the next */
	const uint8_t *next;
};

/* Returns false if the SHORT_HEAD_BYTES at @at begin with no such head, or with an unsound one. */
static inline bool read_short_head(const uint8_t *at, uint32_t shape_count, struct short_head *head)
{
	uint32_t shape = *at++;

	if (shape & 0x80)
		shape = (shape & 0x7f) | (uint32_t)*at++ << 7;
	*head = (struct short_head){ shape, (size_t)(at[0] | at[1] << 8), at[2], at + 3 };
	return !((at[-1] | head->distance) & 0x80) && shape < shape_count &&
	       head->word_count <= VALUE_WORD_LIMIT;
}

/* Returns the events left. */
static uint64_t skip_short_heads(struct value_weaver *weaver, uint64_t events)
{
	const uint8_t *at = weaver->heads.at, *const end = at + weaver->heads.left;
	uint64_t owners_to_go = weaver->owners_to_go;
	size_t word_bytes = 0;
	struct short_head head;

	while (owners_to_go <= events && end - at >= SHORT_HEAD_BYTES &&
	       read_short_head(at, weaver->shape_count, &head) &&
	       word_bytes + head.word_count * sizeof(uint32_t) <= weaver->words.left) {
		events -= owners_to_go;
		word_bytes += head.word_count * sizeof(uint32_t);
		owners_to_go = head.distance;
		at = head.next;
	}
	scan_part(&weaver->heads, (size_t)(at - weaver->heads.at));
	scan_part(&weaver->words, word_bytes);
	weaver->owners_to_go = owners_to_go;
	return events;
}

/*
 * The short cut for owners and their short sets. It weaves whole pieces of words, and lets the next
 * event overwrite those that are too many. Returns how many events it stored.
 */
static size_t weave_common(struct value_weaver *weaver, struct event *events, size_t room)
{
	const uint8_t *at = weaver->heads.at, *const heads_end = at + weaver->heads.left;
	const uint8_t *word = weaver->words.at, *const words_end = word + weaver->words.left;
	const uint32_t shape_count = weaver->shape_count;
	const size_t count = weaver->count;
	uint64_t owners_to_go = weaver->owners_to_go;
	struct event *out = events, *const end = events + room, owner = weaver->owner;
	size_t next = weaver->next;
	struct short_head head;

	while (end - out > 2 + SHORT_SET_WORDS) {
		if (owners_to_go) {
			if (unlikely(next == count || weaver->gaps[next] ||
				     weaver->events[next].kind > EVENT_SUSPEND))
				break;
			*out++ = owner = weaver->events[next++];
			if (--owners_to_go)
				continue;
		}
		if (unlikely(heads_end - at < SHORT_HEAD_BYTES ||
			     words_end - word < SHORT_SET_WORDS * (ptrdiff_t)sizeof(uint32_t) ||
			     !read_short_head(at, shape_count, &head) ||
			     head.word_count > SHORT_SET_WORDS || owner.kind > EVENT_SUSPEND))
			break;
		*out++ = (struct event){ owner.time_ns, EVENT_VALUES, head.shape };
		for (size_t done = 0; done < head.word_count; done += PIECE_WORDS)
			spell_words(out + done, owner.time_ns, word + done * sizeof(uint32_t),
				    PIECE_WORDS);
		out += head.word_count;
		word += head.word_count * sizeof(uint32_t);
		owners_to_go = head.distance;
		at = head.next;
	}
	scan_part(&weaver->heads, (size_t)(at - weaver->heads.at));
	scan_part(&weaver->words, (size_t)(word - weaver->words.at));
	weaver->owners_to_go = owners_to_go;
	weaver->owner = owner;
	weaver->next = next;
	return (size_t)(out - events);
}

/* Leaves out the values of so many events. */
static void skip_values(struct value_weaver *weaver, uint64_t events)
{
	struct event unused;

	weaver->owner.kind = EVENT_ENTRY;
	while (weaver->has_head &&
	       (events = skip_short_heads(weaver, events)) >= weaver->owners_to_go) {
		events -= weaver->owners_to_go;
		open_head(weaver, &unused);
		scan_part(&weaver->words, weaver->words_due * sizeof(uint32_t));
		weaver->words_due = 0;
	}
	weaver->owners_to_go -= events;
}

size_t value_weaver_read(struct value_weaver *weaver, struct event *events, size_t capacity)
{
	const bool only_values = value_weaver_is_among_values(weaver);
	size_t count = weave_words(weaver, events, capacity);

	while (count < capacity) {
		if (!only_values && weaver->has_head && weaver->words.left)
			count += weave_common(weaver, events + count, capacity - count);
		if (!weaver->owners_to_go) {
			count += open_head(weaver, &events[count]);
			count += weave_words(weaver, events + count, capacity - count);
		} else if (unlikely(weaver->gaps[weaver->next])) {
			skip_values(weaver, weaver->gaps[weaver->next]);
			weaver->gaps[weaver->next] = 0;
		} else if (weaver->next < weaver->count && !(only_values && count)) {
			events[count] = weaver->owner = weaver->events[weaver->next++];
			count += weaver->owner.kind < EVENT_KINDS;
			weaver->owners_to_go--;
		} else {
			break;
		}
	}
	return count;
}
