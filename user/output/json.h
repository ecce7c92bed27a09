/* Streams JSON strings. Any bytes make a valid one, which may also stand in a page's <script>. */
#pragma once

#include "user/output/escape.h"

extern const struct escaping json_escaping;

/* Both write the quotes too. */
/* Stores a string's content, like put_escaped_text(). Faster, for @text that is safe on a terminal.
 */
char *json_put_visible(char *at, const char *text, size_t length);

void json_bytes(struct output *output, const void *text, size_t length);
void json_string(struct output *output, const char *text);
