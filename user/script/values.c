/* Numbers stay numbers and strings their bytes; all else is the text that replay would show. */
#include "user/script/values.h"

#include "user/base/message.h"

static struct script_value add_text(struct script_values *values, const void *text, size_t length)
{
	bytes_put(&values->texts, text, length);
	return (struct script_value){ SCRIPT_TEXT, .length = length };
}

/* @value has been read from @before, and @reader stands after it: at its members, if it has any. */
static struct script_value add_formatted(struct script_values *values,
					 const struct session *session, struct value_reader before,
					 struct value_reader *reader, struct value value)
{
	size_t start = values->texts.size;

	for (size_t left = value.field->members; left && value_next(reader, &value);)
		left += (size_t)value.field->members - 1;
	format_shape(&values->texts,
		     &(struct value_shape){ SHAPE_ARGUMENTS,
					    (uint32_t)(reader->field - before.field),
					    before.field },
		     before.words, before.words_left, session->options->demangle);
	return (struct script_value){ SCRIPT_TEXT, .length = values->texts.size - start };
}

/* Returns false for what has to be formatted. */
static bool convert(struct script_values *values, const struct value *value,
		    struct script_value *converted)
{
	const struct value_field *field = value->field;

	*converted = (struct script_value){ SCRIPT_UNSIGNED, .number = value->number };
	if (value->missing) {
		converted->type = SCRIPT_UNKNOWN;
		return field->type != VALUE_STRUCT;
	}
	switch (field->type) {
	case VALUE_INTEGER:
	case VALUE_SIGNED:
	case VALUE_ENUM:
	case VALUE_DIFFERENCE:
	case VALUE_SYSCALL_RESULT:
		*converted = (struct script_value){ SCRIPT_SIGNED,
						    .number = (uint64_t)value_signed(value) };
		return field->size <= sizeof(value->number);
	case VALUE_FLOAT:
		*converted =
			(struct script_value){ SCRIPT_REAL, .real = (double)value_float(value) };
		return true;
	case VALUE_CHAR:
		if (field->size == 1)
			*converted = add_text(values, value->bytes, 1);
		return true;
	case VALUE_STRING:
	case VALUE_TEXT:
		if (value->state < STRING_NULL)
			*converted = add_text(values, value->bytes, value->length);
		if (value->state == STRING_CUT)
			converted->length += add_text(values, "...", 3).length;
		return value->state < STRING_NULL;
	case VALUE_STRUCT:
	case VALUE_LABEL:
		return false;
	default:
		return field->size <= sizeof(value->number);
	}
}

/* The texts lie in order, and stop moving once the last has been added. */
static void point_at_texts(struct script_values *values)
{
	const char *text = values->texts.data ? (const char *)values->texts.data : "";

	if (values->texts.failed)
		die_of_no_memory();
	array_for_each(value, &values->list) {
		value->text = text;
		text += value->length;
	}
}

void script_values_take(struct script_values *values, const struct session *session,
			const struct event *first, const struct event *end, enum shape_role role)
{
	uint32_t words[VALUE_WORD_LIMIT];
	struct value_reader reader, before;
	const struct value_shape *shape;

	values->list.count = values->texts.size = 0;
	while ((shape = values_next_set(session->catalog->shapes, &first, end, words, &reader))) {
		struct script_value converted;
		struct value value;

		for (before = reader; shape->role == role && value_next(&reader, &value);
		     before = reader) {
			if (!convert(values, &value, &converted))
				converted = add_formatted(values, session, before, &reader, value);
			array_push(&values->list, converted);
		}
	}
	point_at_texts(values);
}

void script_values_take_details(struct script_values *values, const struct session *session,
				const struct event *first, const struct event *end)
{
	values->list.count = values->texts.size = 0;
	format_values(&values->texts, session, first, end, SHAPE_DETAILS);
	array_push(&values->list,
		   (struct script_value){ SCRIPT_TEXT, .length = values->texts.size });
	point_at_texts(values);
}

void script_values_free(struct script_values *values)
{
	array_free(&values->list);
	bytes_free(&values->texts);
}
