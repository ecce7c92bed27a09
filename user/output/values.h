/* The one value formatter. */
#pragma once

#include "format/bytes.h"
#include "format/value_reader.h"
#include "user/timeline/session.h"

/* Appends one set of values, with commas between them. The text is safe on a terminal. */
void format_shape(struct bytes *text, const struct value_shape *shape, const uint32_t *words,
		  size_t count, enum demangle_style style);

/* The texts of recent sets, since programs pass the same values again and again. Free it. */
struct value_memo *value_memo_create(void);

/* Where the values of each role go; NULL for those that are not wanted. */
struct value_texts {
	struct bytes *of_role[SHAPE_ROLES];
};

/*
 * Appends the values that start at @first, which is the event after their owner, each with a comma
 * if its text is not empty. A timeline's run holds all of an owner's values. @memo may be NULL.
 */
void format_roles(const struct value_texts *texts, const struct session *session,
		  struct value_memo *memo, const struct event *first, const struct event *end);

/* The same for one @role. */
void format_values(struct bytes *text, const struct session *session, const struct event *first,
		   const struct event *end, enum shape_role role);

/* The number in a VALUE_FLOAT. */
long double value_float(const struct value *value);

/* "file.c:12", safe to print, which the caller frees; or NULL if that is unknown. */
char *format_source_line(const struct trace_function *function);
