/* Buffered text on its way to a file, a pipe or a pager; and fast ways to write numbers. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "user/base/progress.h"
#include "user/output/view.h"

#define STYLE_GRAY "\033[90m"
#define STYLE_GREEN "\033[32m"
#define STYLE_YELLOW "\033[33m"
#define STYLE_RED "\033[91m"
#define STYLE_BLUE "\033[94m"
#define STYLE_PLAIN "\033[0m"

struct output {
	char *at;
	char *end;
	char *buffer;
	int fd; /* -1 if the text stays in the buffer */
	int error; /* once set, all text is dropped */
	bool color;
	bool html;
	bool wants_pager;
	bool watched; /* it goes to a terminal or a pipe */
	bool started;
	FILE *pager;
	struct progress progress;
	bool (*tick)(void *context, double fraction_done); /* in place of that; or NULL */
	void *tick_context;
};

void output_open(struct output *output, int fd, const struct view_options *options);

/* All text stays in the buffer, which grows. @tick may be NULL. */
void output_open_memory(struct output *output, bool (*tick)(void *context, double fraction_done),
			void *context);

/* For those: the text, until more is added; and a fresh start. */
char *output_so_far(struct output *output);
void output_rewind(struct output *output);

/* Waits for the pager. Says why and returns false if text was lost, unless its reader had left. */
bool output_close(struct output *output);

/* Writes out the buffer, and makes sure that it can hold @size bytes. */
void output_flush(struct output *output, size_t size);

/* A timeline's tick: keeps the user informed, and stops the reading when nobody listens. */
bool output_tick(void *output, double fraction_done);

/* A timeline's idle: shows all that there is so far. */
bool output_idle(void *output);

/* Returns where @size bytes may be stored. The caller then moves output->at past those it keeps. */
static inline char *output_room(struct output *output, size_t size)
{
	if (size > (size_t)(output->end - output->at))
		output_flush(output, size);
	return output->at;
}

static inline void output_text(struct output *output, const char *text)
{
	const size_t length = strlen(text);

	output->at = mempcpy(output_room(output, length), text, length);
}

void output_format(struct output *output, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For text from the trace: control characters are made visible. Pads on the right to @width. */
void output_untrusted(struct output *output, const char *text, int width);

/* Each put_ function stores at @at, no more than this but for what it is given, and returns the
 * end. */
#define PUT_BYTES_LIMIT 48
#define DURATION_WIDTH 10
#define TIMESTAMP_WIDTH 18

#define put_literal(at, text) ((char *)mempcpy(at, text, sizeof(text) - 1))

/* As "  1.234 us". */
char *put_duration(char *at, uint64_t duration_ns, bool color);
char *put_bare_duration(char *at, uint64_t duration_ns); /* without the padding */
char *put_seconds(char *at, uint64_t time_ns, int whole_width); /* with nine decimals */
char *put_decimal(char *at, uint64_t number, int width);
char *put_three_digits(char *at, uint32_t below_1000);
char *put_hex(char *at, uint64_t number, int width);

static inline char *put_timestamp(char *at, uint64_t time_ns)
{
	return put_seconds(at, time_ns, TIMESTAMP_WIDTH - sizeof(".123456789") + 1);
}

static inline char *put_spaces(char *at, size_t count)
{
	return (char *)memset(at, ' ', count) + count;
}

/*
 * Reads a list of fields as -f takes it, into a bit for each. @name gives the name of field @index,
 * "" for one that is not on offer, and NULL after the last. Says what is wrong on failure.
 */
typedef const char *field_name_fn(const void *context, size_t index);
bool parse_fields(const char *text, field_name_fn *name, const void *context, uint64_t *fields);

/* The index of the field called @word. Otherwise says what @option takes, and returns -1. */
int find_field(const char *option, const char *word, field_name_fn *name, const void *context);
