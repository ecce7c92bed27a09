/* Inside replay: its state, and the parts that its lines are made of. */
#pragma once

#include "format/likely.h"
#include "user/output/replay_fields.h"
#include "user/output/replay_values.h"
#include "user/timeline/calls.h"

/* Indentation starts again at this depth, or a deep recursion would print terabytes of spaces. */
#define DEPTH_WRAP 1024
#define INDENT_STEP 32
#define PUNCTUATION_BYTES 160

struct open_frame {
	uint32_t task;
	uint32_t function;
	size_t depth;
};

struct replay {
	struct session *session;
	const struct view_options *options;
	struct output *output;
	struct replay_fields fields;
	const struct call_run *run;
	uint64_t generation; /* of the catalog that it is fit for */
	uint32_t colored; /* so many names */
	bool started;
	uint32_t shown_task; /* that of the last run */
	size_t column_depth; /* its indentation under --column-view */
	ARRAY(uint32_t) columns; /* of each task, from 1; 0 until it is shown */
	uint32_t column_count;
	struct replay_values *values; /* NULL if lines have nothing of the kind */

	/* The last entry waits for the next event: if that is its exit, they share a line. */
	bool waiting;
	size_t callers; /* of a backtrace, printed since the last entry */
	struct replay_line entry;
	size_t entry_depth;

	ARRAY(struct open_frame) remaining; /* at the ends of their tasks, innermost first */
};

/* As in uftrace, time off the CPU is a comment: one, or two if other lines come between. */
void replay_print_off_cpu(struct replay *replay, const struct replay_line *line, size_t depth,
			  const char *name, const char *remark);

/* The lines that are no calls, for an @event under the frame @top. */
void replay_print_lost(struct replay *replay, const struct frame *top, const struct event *event);
void replay_print_mark(struct replay *replay, const struct frame *top, const struct event *event);
void replay_print_repeats(struct replay *replay, const struct frame *top,
			  const struct event *event);
void replay_print_caller(struct replay *replay, const struct event *event);

/* The calls that never returned. */
void replay_print_remaining(const struct replay *replay);

/* Stores the fields and the indentation, with room after them for the rest of the line. */
static inline char *begin_line(struct replay *replay, const struct replay_line *line, size_t depth)
{
	size_t indent = 2 * (depth % DEPTH_WRAP + replay->column_depth);
	size_t name_length =
		line->function == NO_FUNCTION ? 0 : replay->session->names[line->function].length;
	char *at;

	if (unlikely(replay->options->on_line != NULL))
		replay->options->on_line(replay->options->line_context, line, depth);
	at = output_room(replay->output, REPLAY_FIELDS_BYTES_LIMIT + indent + name_length +
						 replay_values_bytes(replay->values) +
						 PUNCTUATION_BYTES);
	at = replay_fields_put(at, &replay->fields, line);
	if (depth >= DEPTH_WRAP)
		at = put_literal(put_decimal(put_literal(at, "[+"), depth - depth % DEPTH_WRAP, 0),
				 "] ");
	for (size_t done = 0; done <= indent; done += 2 * INDENT_STEP) {
		put_spaces(at + done, INDENT_STEP);
		put_spaces(at + done + INDENT_STEP, INDENT_STEP);
	}
	return at + indent;
}

/* Ends a line with a comment of @name, @remark or both, if there is either. */
static inline void end_line(struct replay *replay, char *at, const struct function_name *name,
			    const char *remark)
{
	if (replay->values)
		remark = replay_values_end_line(replay->values, remark);
	if (name || remark) {
		if (replay->output->color)
			at = put_literal(at, STYLE_GRAY);
		at = put_literal(at, " /* ");
		if (name)
			at = mempcpy(at, name->text, name->length);
		if (remark)
			at = stpcpy(name ? put_literal(at, ": ") : at, remark);
		at = put_literal(at, " */");
		if (replay->output->color)
			at = put_literal(at, STYLE_PLAIN);
	}
	replay->output->at = put_literal(at, "\n");
}

static inline char *begin_call(struct replay *replay, const struct replay_line *line, size_t depth)
{
	const struct function_name *name = &replay->session->names[line->function];
	char *at = mempcpy(begin_line(replay, line, depth), name->text, name->length);

	if (replay->values && replay->values->arguments.size)
		return put_literal(put_bytes(put_literal(at, "("), &replay->values->arguments),
				   ")");
	/* As in uftrace, "operator()" and a name with its parameters get no second pair. */
	return name->length && at[-1] == ')' ? at : put_literal(at, "()");
}

/* Stores the result, if there is one, and a semicolon after that or if @always. */
static inline char *end_call(const struct replay *replay, char *at, bool always)
{
	if (replay->values && replay->values->result.size)
		return put_literal(put_bytes(put_literal(at, " = "), &replay->values->result), ";");
	return always ? put_literal(at, ";") : at;
}

static inline const struct event *end_of_run(const struct replay *replay)
{
	return replay->run->events + replay->run->count;
}

static inline void print_waiting_entry(struct replay *replay, const char *remark)
{
	if (!replay->waiting)
		return;
	replay->waiting = false;
	if (replay->session->names[replay->entry.function].is_off_cpu) {
		replay_print_off_cpu(replay, &replay->entry, replay->entry_depth, "sched-out",
				     remark);
		return;
	}
	end_line(replay, put_literal(begin_call(replay, &replay->entry, replay->entry_depth), " {"),
		 NULL, remark);
}

static inline size_t depth_of(const struct replay *replay, const struct frame *frame)
{
	return (size_t)(frame - replay->run->stack->frames) - 1;
}
