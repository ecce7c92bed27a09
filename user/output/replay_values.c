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
	return values;
}

void replay_values_destroy(struct replay_values *values)
{
	if (!values)
		return;
	bytes_free(&values->arguments);
	bytes_free(&values->result);
	bytes_free(&values->comment);
	free(values);
}

static void add_comment(struct replay_values *values, const char *text)
{
	if (values->comment.size)
		bytes_put(&values->comment, ", ", 2);
	bytes_put(&values->comment, text, strlen(text));
}

void replay_values_enter(struct replay_values *values, uint32_t function)
{
	char *place;

	if (!values->options->source_lines || values->options->no_comment)
		return;
	place = format_source_line(&values->session->catalog->functions[function]);
	if (place)
		add_comment(values, place);
	free(place);
}

void replay_values_take(struct replay_values *values, const struct event *first,
			const struct event *end)
{
	const struct session *session = values->session;

	if (!values->options->no_args) {
		format_values(&values->arguments, session, first, end, SHAPE_ARGUMENTS);
		format_values(&values->result, session, first, end, SHAPE_RESULT);
	}
	if (!values->options->no_call_sites)
		format_values(&values->comment, session, first, end, SHAPE_CALL_SITE);
	format_values(&values->comment, session, first, end, SHAPE_DETAILS);
}

const char *replay_values_end_line(struct replay_values *values, const char *remark)
{
	values->arguments.size = values->result.size = 0;
	if (!values->comment.size)
		return remark;
	if (remark)
		add_comment(values, remark);
	bytes_put(&values->comment, "", 1);
	if (values->comment.failed)
		die("out of memory");
	values->comment.size = 0;
	return (const char *)values->comment.data;
}
