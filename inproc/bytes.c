/* Bytes and text without libc. */
#include "inproc/bytes.h"

/* Plans are copied a page at a time, so this one goes by words. */
void *memcpy(void *to, const void *from, size_t size)
{
	typedef uint64_t word __attribute__((may_alias, aligned(1)));
	size_t at = 0;

	for (; at + sizeof(word) <= size; at += sizeof(word))
		*(word *)((char *)to + at) = *(const word *)((const char *)from + at);
	for (; at < size; at++)
		((char *)to)[at] = ((const char *)from)[at];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	for (size_t at = 0; at < size; at++)
		((char *)to)[at] = (char)byte;
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		int difference = ((const uint8_t *)left)[at] - ((const uint8_t *)right)[at];

		if (difference)
			return difference;
	}
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

const char *text_after(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

char *put_text(char *out, const char *text)
{
	while ((*out = *text++))
		out++;
	return out;
}

char *put_number(char *out, uint32_t number, unsigned base, unsigned min_digits)
{
	if (number >= base || min_digits > 1)
		out = put_number(out, number / base, base, min_digits ? min_digits - 1 : 0);
	*out++ = "0123456789abcdef"[number % base];
	*out = '\0';
	return out;
}

uint32_t read_hex(const char *text, unsigned digits)
{
	uint32_t number = 0;

	for (unsigned at = 0; at < digits; at++)
		number = number << 4 | (text[at] <= '9' ? text[at] - '0' : text[at] - 'a' + 10);
	return number;
}
