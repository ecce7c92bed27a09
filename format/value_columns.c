/*
 * A head is: how many events on its owner is, its shape, and a 16-bit count of words. The words
 * have a column of their own.
 */
#include "format/value_columns.h"

#include <string.h>
#include <sys/param.h>

#define HEAD_BYTES_LIMIT 16

static inline uint8_t *put_number(uint8_t *at, uint32_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at++ = (uint8_t)number;
	return at;
}

static inline bool has_room(struct bytes *bytes, size_t more)
{
	return bytes->capacity - bytes->size >= more || bytes_reserve(bytes, more);
}

size_t value_columns_put(struct value_packer *packer, struct bytes columns[COLUMN_COUNT],
			 const struct event *events, size_t count)
{
	struct bytes *heads = &columns[COLUMN_VALUE_HEADS], *words = &columns[COLUMN_VALUE_WORDS];
	size_t owner = columns[COLUMN_DELTAS].size, taken = 0;

	for (; taken < count && event_is_attached(events[taken].kind); taken++) {
		uint32_t value = events[taken].value;
		uint16_t word_count;

		if (events[taken].kind == EVENT_VALUES) {
			uint8_t *at;

			if (!owner || !has_room(heads, HEAD_BYTES_LIMIT))
				continue;
			at = put_number(heads->data + heads->size, owner - packer->owner);
			heads->size = put_number(at, value) + sizeof(word_count) - heads->data;
			*packer = (struct value_packer){ .owner = owner };
		} else {
			if (!owner || packer->owner != owner || packer->words == VALUE_WORD_LIMIT ||
			    !has_room(words, sizeof(value)))
				continue;
			memcpy(words->data + words->size, &value, sizeof(value));
			words->size += sizeof(value);
			packer->words++;
		}
		word_count = (uint16_t)packer->words;
		memcpy(heads->data + heads->size - sizeof(word_count), &word_count,
		       sizeof(word_count));
	}
	return taken;
}

static void find_next_head(struct value_weaver *weaver)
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
static bool open_head(struct value_weaver *weaver, struct event *event)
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

size_t value_weaver_read(struct value_weaver *weaver, struct event *events, size_t capacity)
{
	size_t count = 0;
	bool only_values = value_weaver_is_among_values(weaver);

	while (count < capacity) {
		if (weaver->words_due) {
			events[count] = (struct event){ weaver->owner.time_ns, EVENT_WORD, 0 };
			memcpy(&events[count++].value, weaver->words.at, sizeof(uint32_t));
			weaver->words.at += sizeof(uint32_t);
			weaver->words.left -= sizeof(uint32_t);
			weaver->words_due--;
		} else if (!weaver->owners_to_go) {
			count += open_head(weaver, &events[count]);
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
