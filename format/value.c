/* Makes the words of strings and wide numbers. */
#include "format/value.h"

#include <string.h>
#include <sys/param.h>

#define WORD_BYTES sizeof(uint32_t)

void values_put_bytes(struct values *values, const void *bytes, size_t size)
{
	const size_t words = MIN(howmany(size, WORD_BYTES), VALUE_WORD_LIMIT - values->count);

	if (!words)
		return;
	values->words[values->count + words - 1] = 0;
	memcpy(values->words + values->count, bytes, MIN(size, words * WORD_BYTES));
	values->count += words;
}

void values_put_string(struct values *values, const void *text, size_t length, bool cut)
{
	size_t room = (VALUE_WORD_LIMIT - MIN(values->count + 1, VALUE_WORD_LIMIT)) * WORD_BYTES;

	cut |= length > room;
	length = MIN(length, room);
	values_put_word(values,
			(uint32_t)length << STRING_STATE_BITS | (cut ? STRING_CUT : STRING_WHOLE));
	values_put_bytes(values, text, length);
}

void values_put_no_string(struct values *values, uint64_t address)
{
	values_put_word(values, address ? STRING_UNREADABLE : STRING_NULL);
	if (address)
		values_put_number(values, address, sizeof(address));
}
