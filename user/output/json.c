/* Writes JSON strings. */
#include "user/output/json.h"

/* Without a < there is neither a </script> nor a <!--. */
const struct escaping json_escaping = {
	{ ['"'] = "\\\"", ['\\'] = "\\\\", ['\n'] = "\\n", ['\t'] = "\\t", ['<'] = "\\u003c" }
};

char *json_put_visible(char *at, const char *text, size_t length)
{
	const size_t plain = strcspn(text, "\"\\<"); /* the visible ones in the table above */

	return put_escaped_text(mempcpy(at, text, plain), text + plain, length - plain,
				&json_escaping);
}

void json_bytes(struct output *output, const void *text, size_t length)
{
	char *at = put_literal(output_room(output, length * ESCAPED_BYTES_LIMIT + 2), "\"");

	output->at = put_literal(put_escaped_text(at, text, length, &json_escaping), "\"");
}

void json_string(struct output *output, const char *text)
{
	json_bytes(output, text, strlen(text));
}
