/* Escapes text by a table. */
#include "user/output/escape.h"

const struct escaping plain_escaping = { { NULL } };
const struct escaping xml_escaping = {
	{ ['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;" }
};

static char *put_byte_code(char *at, uint8_t byte, const struct escaping *escaping)
{
	at = put_literal(stpcpy(at, escaping->replacements['\\'] ?: "\\"), "x");
	*at++ = "0123456789abcdef"[byte >> 4];
	*at++ = "0123456789abcdef"[byte & 0xf];
	return at;
}

char *put_escaped_text(char *at, const char *text, size_t length, const struct escaping *escaping)
{
	const uint8_t *next = (const uint8_t *)text, *const end = next + length;

	while (next < end) {
		size_t visible;

		if (*next < 0x80 && escaping->replacements[*next]) {
			at = stpcpy(at, escaping->replacements[*next++]);
		} else if (*next >= ' ' && *next < 0x7f) {
			*at++ = (char)*next++;
		} else if ((visible = visible_length(next, (size_t)(end - next)))) {
			at = mempcpy(at, next, visible);
			next += visible;
		} else {
			at = put_byte_code(at, *next++, escaping);
		}
	}
	return at;
}

void output_escaped(struct output *output, const char *text, const struct escaping *escaping)
{
	size_t length = strlen(text);

	output->at = put_escaped_text(output_room(output, length * ESCAPED_BYTES_LIMIT + 1), text,
				      length, escaping);
}

char *escaped_copy(const char *text, const struct escaping *escaping)
{
	size_t length = strlen(text);
	char *copy = must_realloc(NULL, length + 1, ESCAPED_BYTES_LIMIT);
	char *end = put_escaped_text(copy, text, length, escaping);

	*end = '\0';
	return must_realloc(copy, (size_t)(end - copy) + 1, 1);
}
