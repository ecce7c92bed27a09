/* Lines on standard error. */
#include "user/base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/utf8.h"

#define ESCAPE_BYTES 4

static FILE *log_file;
static __thread FILE *diversion;
static void (*interceptor)(const char *text, bool fatal);

static void escape(char *out, const char *text)
{
	const uint8_t *at = (const uint8_t *)text, *const end = at + strlen(text);

	while (at < end) {
		size_t length = visible_length(at, (size_t)(end - at));

		if (!length)
			out += sprintf(out, "\\x%02x", *at++);
		while (length--)
			*out++ = (char)*at++;
	}
	*out = '\0';
}

char *make_printable(char *text)
{
	const char *other = text;
	char *copy;

	while (*other >= ' ' && *other <= '~')
		other++;
	if (!*other)
		return text;
	copy = must_calloc(strlen(text) * ESCAPE_BYTES + 1, 1);
	escape(copy, text);
	free(text);
	return must_realloc(copy, strlen(copy) + 1, 1);
}

char *printable(const char *text)
{
	return make_printable(must_strdup(text));
}

/* Allocates nothing, since it also reports that memory ran out. */
static void say_list(bool fatal, const char *format, va_list arguments)
{
	char text[4096];
	char safe[sizeof(text) * ESCAPE_BYTES];

	vsnprintf(text, sizeof(text), format, arguments);
	escape(safe, text);
	if (diversion && !fatal) {
		fprintf(diversion, "%s\n", safe);
		return;
	}
	if (interceptor)
		interceptor(safe, fatal);
	if (interceptor && !fatal)
		return;
	if (log_file)
		dprintf(fileno(log_file), "weft: %s\n", safe);
	if (!log_file || fatal)
		fprintf(stderr, "weft: %s\n", safe);
}

void message_log_to(const char *path)
{
	log_file = fopen(path, "ae");
	if (!log_file)
		die("cannot open the --logfile %s: %s", path, strerror(errno));
}

void message_intercept(void (*take)(const char *text, bool fatal))
{
	interceptor = take;
}

void message_divert(FILE *file)
{
	diversion = file;
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_list(false, format, arguments);
	va_end(arguments);
}

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_list(true, format, arguments);
	va_end(arguments);
	exit(1);
}

void die_of_no_memory(void)
{
	die("out of memory");
}
