/* What replay adds to the line that it is about to print: values, and places in the source. */
#pragma once

#include "user/output/output.h"
#include "user/output/values.h"

struct replay_values {
	const struct session *session;
	const struct view_options *options;
	struct bytes arguments;
	struct bytes result;
	struct bytes comment;
	struct bytes details; /* they join the comment, after the call site */
	struct value_texts texts;
	struct value_memo *memo;
	ARRAY(char *) places; /* in the source, of each function that has been shown */
};

/* Returns NULL if no line will have any. */
struct replay_values *replay_values_create(const struct session *session,
					   const struct view_options *options);
void replay_values_destroy(struct replay_values *values);

/* The line will show an entry of @function. */
void replay_values_enter(struct replay_values *values, uint32_t function);

/* The line will show the push or the pop before @first. */
void replay_values_take(struct replay_values *values, const struct event *first,
			const struct event *end);

/* Returns the comment with @remark, either of which may be NULL. The next line starts empty. */
const char *replay_values_end_line(struct replay_values *values, const char *remark);

static inline size_t replay_values_bytes(const struct replay_values *values)
{
	return values ? values->arguments.size + values->result.size + values->comment.size : 0;
}

static inline char *put_bytes(char *at, const struct bytes *bytes)
{
	return mempcpy(at, bytes->data, bytes->size);
}
