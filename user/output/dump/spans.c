/* Reads the calls for the formats that list them, and gives their values as text or as numbers. */
#include "user/output/dump/spans.h"

#include <math.h>

#include "user/analysis/analysis.h"
#include "user/base/message.h"
#include "user/filter/readings.h"
#include "user/output/values.h"

const char *const span_role_names[SPAN_ROLES] = {
	[SHAPE_ARGUMENTS] = "arguments",
	[SHAPE_RESULT] = "retval",
	[SHAPE_DETAILS] = "details",
	[SHAPE_CALL_SITE] = "callsite",
};

void span_walk_open(struct span_walk *walk, struct dump *dump, struct timeline_options order)
{
	order.reads_ahead = true;
	order.tick = output_tick;
	order.context = dump->output;
	walk->dump = dump;
	walk->memo = value_memo_create();
	for (enum shape_role role = 0; role < SPAN_ROLES; role++)
		walk->shown.of_role[role] = span_shows(walk, role) ? &walk->texts[role] : NULL;
	call_walk_open(&walk->calls, dump->session, &order);
}

bool span_walk_next(struct span_walk *walk)
{
	if (walk->dump->output->error || !call_walk_next(&walk->calls, &walk->run))
		return false;
	walk->unseen = walk->run.events;
	walk->has_events |= walk->run.count != 0;
	return true;
}

void span_walk_close(struct span_walk *walk, void (*abandoned)(void *context, const struct call *))
{
	analysis_end(&walk->calls, abandoned, walk);
	for (enum shape_role role = 0; role < SPAN_ROLES; role++)
		bytes_free(&walk->texts[role]);
	free(walk->memo);
	if (!walk->has_events && !walk->dump->output->error)
		dump_note_no_calls(walk->dump);
}

bool span_shows(const struct span_walk *walk, enum shape_role role)
{
	const struct view_options *options = walk->dump->options;

	return role == SHAPE_CALL_SITE ? !options->no_call_sites :
					 role == SHAPE_DETAILS || !options->no_args;
}

void span_format_sets(struct span_walk *walk, const struct event *first)
{
	struct bytes *const end = walk->texts + SPAN_ROLES;

	for (struct bytes *text = walk->texts; text < end; text++)
		text->size = 0;
	format_roles(&walk->shown, walk->dump->session, walk->memo, first,
		     walk->run.events + walk->run.count);
	for (struct bytes *text = walk->texts; text < end; text++) {
		if (!text->size)
			continue;
		if (text->failed || !bytes_reserve(text, 1))
			die_of_no_memory();
		text->data[text->size] = '\0';
	}
}

static const char *mark_name(const struct span_walk *walk, const struct event *mark)
{
	return walk->dump->session->catalog->functions[mark->value].name;
}

static bool is_programs_counter(const struct span_walk *walk, const struct event *mark)
{
	return walk->dump->session->catalog->functions[mark->value].flags & FUNCTION_COUNTER;
}

static bool has_levels(const char *mark)
{
	for (size_t read = 0; read < TRIGGER_READS; read++)
		if (!strcmp(mark, reading_kinds[read].marks[false]))
			return true;
	return !strncmp(mark, "watch:", strlen("watch:"));
}

/* NAN for what is no quantity. */
static double quantity_of(const struct value *value)
{
	if (value->missing || value->length > sizeof(value->number))
		return NAN;
	switch (value->field->type) {
	case VALUE_INTEGER:
	case VALUE_SIGNED:
	case VALUE_ENUM:
		return (double)value_signed(value);
	case VALUE_UNSIGNED:
	case VALUE_CHAR:
	case VALUE_BOOL:
		return (double)value->number;
	case VALUE_FLOAT:
		return (double)value_float(value);
	default:
		return NAN;
	}
}

size_t span_counters(const struct span_walk *walk, const struct event *mark,
		     struct span_counter counters[SPAN_COUNTER_LIMIT])
{
	const struct event *const end = walk->run.events + walk->run.count;
	uint32_t words[VALUE_WORD_LIMIT];
	const struct event *first = mark + 1;
	size_t count = 0;
	struct value_reader reader;
	struct value value;

	if (!values_next_set(walk->dump->session->catalog->shapes, &first, end, words, &reader) ||
	    !(is_programs_counter(walk, mark) || has_levels(mark_name(walk, mark))))
		return 0;
	while (count < SPAN_COUNTER_LIMIT && value_next(&reader, &value)) {
		counters[count] = (struct span_counter){ value.field, quantity_of(&value) };
		count += isfinite(counters[count].value) != 0;
	}
	return count;
}

bool span_counters_are_shared(const struct span_walk *walk, const struct event *mark)
{
	return is_programs_counter(walk, mark) || !strcmp(mark_name(walk, mark), "watch:var") ||
	       !strcmp(mark_name(walk, mark), reading_kinds[READ_STATM].marks[false]);
}
