/* The table of replay's fields. */
#include "user/output/replay_fields.h"

#include <sys/param.h>

#include "user/base/message.h"
#include "user/base/utf8.h"

#define ADDRESS_WIDTH 12

/* What is formatted once for each task. */
struct task_labels {
	char tid[16];
	char name[15];
	uint8_t tid_length;
	uint64_t previous_ns; /* the time on its last line */
};

struct replay_field {
	const char *name;
	const char *title;
	char *(*put)(char *at, struct replay_fields *fields, const struct replay_line *line);
};

static char *put_time_or_blank(char *at, const struct replay_fields *fields, uint64_t ns,
			       bool blank)
{
	return blank ? put_spaces(at, DURATION_WIDTH) : put_duration(at, ns, fields->color);
}

static char *field_duration(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	return put_time_or_blank(at, fields, line->duration_ns, line->duration_ns == NO_DURATION);
}

static char *field_tid(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	const struct task_labels *labels = &fields->tasks[line->task];

	memcpy(at, labels->tid, sizeof(labels->tid));
	return at + labels->tid_length;
}

static char *field_address(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	if (line->function == NO_FUNCTION)
		return put_spaces(at, ADDRESS_WIDTH);
	return put_hex(at, fields->session->catalog->functions[line->function].address,
		       ADDRESS_WIDTH);
}

static char *field_time(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	(void)fields;
	return put_timestamp(at, line->time_ns);
}

static char *field_delta(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	uint64_t previous_ns = fields->tasks[line->task].previous_ns;

	fields->tasks[line->task].previous_ns = line->time_ns;
	/* Two lines may well fall in one step of the clock. */
	return put_time_or_blank(
		at, fields, line->time_ns - previous_ns,
		line->time_ns < previous_ns ||
			line->time_ns == fields->session->catalog->extents[line->task].first_ns);
}

static char *field_elapsed(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	uint64_t first_ns = fields->session->catalog->first_ns;

	return put_time_or_blank(at, fields, line->time_ns - first_ns, line->time_ns <= first_ns);
}

static char *field_task(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	return mempcpy(at, fields->tasks[line->task].name, sizeof(fields->tasks->name));
}

static char *field_module(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	const struct trace_function *functions = fields->session->catalog->functions;

	if (line->function == NO_FUNCTION)
		return put_spaces(at, sizeof(*fields->modules));
	return mempcpy(at, fields->modules[functions[line->function].module],
		       sizeof(*fields->modules));
}

enum {
	FIELD_DURATION,
	FIELD_TID,
	FIELD_TIME = 3,
	FIELD_ELAPSED = 5
};

static const struct replay_field table[REPLAY_FIELD_COUNT] = {
	[FIELD_DURATION] = { "duration", " DURATION ", field_duration },
	[FIELD_TID] = { "tid", "   TID  ", field_tid },
	{ "addr", "   ADDRESS  ", field_address },
	[FIELD_TIME] = { "time", "     TIMESTAMP    ", field_time },
	{ "delta", " TIMEDELTA", field_delta },
	[FIELD_ELAPSED] = { "elapsed", "  ELAPSED ", field_elapsed },
	{ "task", "      TASK NAME", field_task },
	{ "module", "     MODULE NAME", field_module },
};

#define USUAL_FIELDS (1u << FIELD_DURATION | 1u << FIELD_TID)

const char *replay_field_name(const void *context, size_t index)
{
	(void)context;
	return index < REPLAY_FIELD_COUNT ? table[index].name : NULL;
}

bool replay_fields_are_valid(const char *fields)
{
	uint64_t chosen = 0;

	return parse_fields(fields, replay_field_name, NULL, &chosen);
}

/* Aligns @text on the right, or cuts it between two characters. */
static void fill_label(char *label, size_t width, const char *text)
{
	char *safe = printable(text);
	size_t length = MIN(strlen(safe), width);

	while (length && continues_character(safe[length]))
		length--;
	/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): a label has a fixed width */
	memcpy(put_spaces(label, width - length), safe, length);
	free(safe);
}

void replay_fields_make_labels(struct replay_fields *fields)
{
	const struct trace_catalog *catalog = fields->session->catalog;

	if (catalog->task_count > fields->task_capacity)
		fields->tasks = array_grow(fields->tasks, &fields->task_capacity,
					   catalog->task_count, sizeof(*fields->tasks));
	fields->modules =
		must_realloc(fields->modules, catalog->module_count, sizeof(*fields->modules));
	for (uint32_t i = 0; i < catalog->task_count; i++) {
		struct task_labels *labels = &fields->tasks[i];

		labels->tid_length = (uint8_t)snprintf(labels->tid, sizeof(labels->tid), "[%6u]",
						       catalog->tasks[i].tid);
		if (!labels->previous_ns)
			labels->previous_ns = catalog->extents[i].first_ns;
		fill_label(labels->name, sizeof(labels->name), catalog->tasks[i].name);
	}
	for (uint32_t i = 0; i < catalog->module_count; i++)
		fill_label(fields->modules[i], sizeof(*fields->modules),
			   basename(catalog->modules[i].path));
}

bool replay_fields_create(struct replay_fields *fields, const struct session *session,
			  const char *text, bool color)
{
	const struct session_options *options = session->options;
	unsigned range = options->start.kind ? options->start.kind : options->end.kind;
	uint64_t chosen = USUAL_FIELDS;

	if (!parse_fields(text, replay_field_name, NULL, &chosen))
		return false;
	*fields = (struct replay_fields){ .session = session, .color = color };
	/* A range is shown in the terms in which it was asked for. */
	if (range != BOUND_NONE && (!text || *text == '+')) {
		size_t leading = range == BOUND_ELAPSED ? FIELD_ELAPSED : FIELD_TIME;

		fields->chosen[fields->count++] = &table[leading];
		chosen &= ~(1u << leading);
	}
	fields->usual = chosen == USUAL_FIELDS && !fields->count;
	for (size_t i = 0; i < REPLAY_FIELD_COUNT; i++)
		if (chosen & 1u << i)
			fields->chosen[fields->count++] = &table[i];
	return true;
}

void replay_fields_destroy(struct replay_fields *fields)
{
	free(fields->tasks);
	free(fields->modules);
}

void replay_fields_print_header(const struct replay_fields *fields, struct output *output)
{
	for (size_t i = 0; i < fields->count; i++)
		output_format(output, "%c%s", i ? ' ' : '#', fields->chosen[i]->title);
	if (fields->count)
		output_text(output,
			    fields->source_lines ? "   FUNCTION [SOURCE]\n" : "   FUNCTION\n");
}

void replay_fields_print_blank(const struct replay_fields *fields, struct output *output)
{
	for (size_t i = 0; i < fields->count; i++)
		output_format(output, " %*s", (int)strlen(fields->chosen[i]->title), "");
	output_text(output, fields->count ? " | \n" : "\n");
}

char *replay_fields_put(char *at, struct replay_fields *fields, const struct replay_line *line)
{
	if (fields->usual) {
		at = field_duration(put_literal(at, " "), fields, line);
		return put_literal(field_tid(put_literal(at, " "), fields, line), " | ");
	}
	for (size_t i = 0; i < fields->count; i++)
		at = fields->chosen[i]->put(put_literal(at, " "), fields, line);
	return fields->count ? put_literal(at, " | ") : at;
}
