/*
 * Splits a file of options into words. Quotes keep spaces and # in a word, and # otherwise starts a
 * comment. A backslash is an ordinary character, as patterns need it, but at the end of a line.
 */
#include "cmd/option_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/message.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FILE_BYTES_LIMIT (16u << 20)

static char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = must_calloc(FILE_BYTES_LIMIT + 1, 1);
	size_t size = file ? fread(text, 1, FILE_BYTES_LIMIT, file) : 0;

	if (!file || ferror(file))
		die("cannot read the --opt-file %s: %s", path, strerror(errno));
	if (strlen(text) != size || !feof(file))
		die("the --opt-file %s is not a short text; save it as UTF-8", path);
	fclose(file);
	return must_realloc(text, size + 1, 1);
}

static bool continues_line(const char *at)
{
	return at[0] == '\\' && (at[1] == '\n' || at[1] == '\r');
}

static char *skip_blanks(char *at)
{
	while (isspace((unsigned char)*at) || *at == '#' || continues_line(at))
		at += *at == '#' ? strcspn(at, "\r\n") : 1;
	return at;
}

/* Takes the quotes out of the word at @at, in place. Returns what follows it. */
static char *cut_word(const char *path, char *at)
{
	char *out = at;

	while (*at && !isspace((unsigned char)*at)) {
		size_t length;

		if (*at != '"' && *at != '\'') {
			*out++ = *at++;
			continue;
		}
		length = strcspn(at + 1, *at == '"' ? "\"\r\n" : "'\r\n");
		if (at[1 + length] != *at)
			die("the --opt-file %s has a quote that its line does not close: %.*s",
			    path, (int)length + 1, at);
		out = (char *)memmove(out, at + 1, length) + length;
		at += length + 2;
	}
	at += *at != '\0';
	*out = '\0';
	return at;
}

char **option_file_read(const char *path, char **text)
{
	ARRAY(char *) words = { 0 };
	char *at = *text = read_text(path);

	if (!strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		at += strlen(BYTE_ORDER_MARK);
	array_push(&words, "weft");
	while (*(at = skip_blanks(at))) {
		array_push(&words, at);
		at = cut_word(path, at);
	}
	array_push(&words, NULL);
	return words.items;
}
