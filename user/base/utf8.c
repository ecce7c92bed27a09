/* Decodes UTF-8, as far as reading typed text and showing any text need. */
#include "user/base/utf8.h"

#include <ctype.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

size_t visible_length(const uint8_t *at, size_t left)
{
	static const uint32_t lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
	uint32_t code = *at & (0x7fu >> length);

	if (*at < 0x80)
		return *at >= ' ' && *at != 0x7f;
	if (*at < 0xc0 || *at > 0xf4 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if (!continues_character(at[i]))
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	if (code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ||
	    (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
		return 0;
	/* XML has no way to write these two. */
	return code == 0xfffe || code == 0xffff ? 0 : length;
}

size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += !continues_character(*text);
	return count;
}

size_t blank_length(const char *text)
{
	if (!strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
		return strlen(NO_BREAK_SPACE);
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		return strlen(BYTE_ORDER_MARK);
	return isspace((unsigned char)*text) != 0;
}
