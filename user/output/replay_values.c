/* Sorts a call's values into the parts of its line. */
#include "user/output/replay_values.h"

#include "user/base/message.h"

struct replay_values *replay_values_create(const struct session *session,
					   const struct view_options *options)
{
	struct replay_values *values;

	if (!session->catalog->shape_count && !options->source_lines)
		return NULL;
	values = must_calloc(1, sizeof(*values));
	values->session = session;
	values->options = options;
	values->memo = value_memo_create();
	if (!options->no_args) {
		values->texts.of_role[SHAPE_ARGUMENTS] = &values->arguments;
		values->texts.of_role[SHAPE_RESULT] = &values->result;
	}
	if (!options->no_call_sites)
		values->texts.of_role[SHAPE_CALL_SITE] = &values->comment;
	values->texts.of_role[SHAPE_DETAILS] = &values->details;
	return values;
}

void replay_values_destroy(struct replay_values *values)
{
	if (!values)
		return;
	bytes_free(&values->arguments);
	bytes_free(&values->result);
	bytes_free(&values->comment);
	bytes_free(&values->details);
	for (size_t function = 0; function < values->places.capacity; function++)
		free(values->places.items[function]);
	array_free(&values->places);
	free(values->memo);
	free(values);
}

static void add_comment(struct replay_values *values, const char *text, size_t length)
{
	if (values->comment.size)
		bytes_put(&values->comment, ", ", 2);
	bytes_put(&values->comment, text, length);
}

void replay_values_enter(struct replay_values *values, uint32_t function)
{
	char **place;

	if (!values->options->source_lines || values->options->no_comment)
		return;
	array_reserve(&values->places, (size_t)function + 1);
	place = &values->places.items[function];
	if (!*place)
		*place = format_source_line(&values->session->catalog->functions[function]);
	if (*place)
		add_comment(values, *place, strlen(*place));
}

void replay_values_take(struct replay_values *values, const struct event *first,
			const struct event *end)
{
	if (first == end || first->kind != EVENT_VALUES)
		return;
	format_roles(&values->texts, values->session, values->memo, first, end);
	if (values->details.size)
		add_comment(values, (const char *)values->details.data, values->details.size);
	values->details.size = 0;
}

const char *replay_values_end_line(struct replay_values *values, const char *remark)
{
	values->arguments.size = values->result.size = 0;
	if (!values->comment.size)
		return remark;
	if (remark)
		add_comment(values, remark, strlen(remark));
	bytes_put(&values->comment, "", 1);
	if (values->comment.failed)
		die_of_no_memory();
	values->comment.size = 0;
	return (const char *)values->comment.data;
}
