/* Turns any bytes into valid UTF-8 that a format takes for text, whatever they spell. */
#pragma once

#include "user/base/utf8.h"
#include "user/output/output.h"

/*
 * What stands for each ASCII character that the format gives a meaning. Controls that are not in
 * the table, and bytes that are no visible character, become the text \xNN.
 */
struct escaping {
	const char *replacements[128];
};

#define ESCAPED_BYTES_LIMIT 7 /* for each byte of the text */

extern const struct escaping plain_escaping;
extern const struct escaping xml_escaping; /* for XML and HTML: content, and quoted attributes */

char *put_escaped_text(char *at, const char *text, size_t length, const struct escaping *escaping);
void output_escaped(struct output *output, const char *text, const struct escaping *escaping);

/* The caller frees it. */
char *escaped_copy(const char *text, const struct escaping *escaping);
