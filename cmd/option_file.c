/*
 * Splits a file of options into words. Quotes keep spaces and # in a word, and # otherwise starts a
 * comment. A backslash is an ordinary character, as patterns need it, but at the end of a line.
 */
#include "cmd/option_file.h"

#include <string.h>

#include "user/base/memory.h"
#include "user/base/message.h"
#include "user/base/utf8.h"

#define SCRIPT_MARK "uftrace-option:"

/* The length of what parts two words at @at, or 0. */
static size_t gap_length(const char *at)
{
	if (*at == '\\' && strchr("\r\n", at[1 + strspn(at + 1, " \t")]))
		return 1;
	return blank_length(at);
}

static char *skip_blanks(char *at)
{
	while (gap_length(at) || *at == '#')
		at += *at == '#' ? strcspn(at, "\r\n") : gap_length(at);
	return at;
}

/* Takes the quotes out of the word at @at, in place. Returns what follows it. */
static char *cut_word(const char *what, const char *path, char *at)
{
	char *out = at;

	while (*at && !gap_length(at)) {
		size_t length;

		if (*at != '"' && *at != '\'') {
			*out++ = *at++;
			continue;
		}
		length = strcspn(at + 1, *at == '"' ? "\"\r\n" : "'\r\n");
		if (at[1 + length] != *at)
			die("the %s %s has a quote that its line does not close: %.*s", what, path,
			    (int)length + 1, at);
		out = (char *)memmove(out, at + 1, length) + length;
		at += length + 2;
	}
	at += gap_length(at);
	*out = '\0';
	return at;
}

char **option_words(const char *what, const char *path, char *text)
{
	ARRAY(char *) words = { 0 };
	char *at = text;

	array_push(&words, "weft");
	while (*(at = skip_blanks(at))) {
		array_push(&words, at);
		at = cut_word(what, path, at);
	}
	array_push(&words, NULL);
	return words.items;
}

char **option_file_read(const char *path, char **text)
{
	*text = user_file_read("--opt-file", path);
	return option_words("--opt-file", path, *text);
}

char **script_options_read(const char *path, const char *source, char **text)
{
	char *out = *text = must_calloc(strlen(source) + 1, 1);

	for (const char *line = source, *end; *line; line = end + strspn(end, "\r\n")) {
		const char *comment = line + strspn(line, " \t"),
			   *words = comment + strspn(comment, "#- \t");

		end = line + strcspn(line, "\r\n");
		if (words > comment && !strncmp(words, SCRIPT_MARK, strlen(SCRIPT_MARK))) {
			words += strlen(SCRIPT_MARK);
			out = stpcpy(mempcpy(out, words, (size_t)(end - words)), "\n");
		}
	}
	return option_words("script", path, *text);
}
