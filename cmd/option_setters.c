/* Reads the values of options. */
#include "cmd/option_setters.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "format/flight.h"
#include "user/base/clock.h"
#include "user/base/units.h"

#define SETTER(name)                                                           \
	const char *name(void *member __attribute__((unused)),                 \
			 const struct option_row *row __attribute__((unused)), \
			 const char *text __attribute__((unused)))

SETTER(set_nothing)
{
	return NULL;
}

SETTER(set_flag)
{
	*(bool *)member = true;
	return NULL;
}

SETTER(set_text)
{
	*(const char **)member = text;
	return *text ? NULL : "a value";
}

/* The choices are the row's value name, in the order of the member's enum. */
SETTER(set_choice)
{
	const char *choice = row->value_name;

	for (unsigned number = 0; *choice; number++) {
		size_t length = strcspn(choice, "|");

		if (strlen(text) == length && !strncmp(choice, text, length)) {
			*(unsigned *)member = number;
			return NULL;
		}
		choice += length + (choice[length] == '|');
	}
	return row->value_name;
}

SETTER(set_color)
{
	if (!strcmp(text, "on") || !strcmp(text, "true") || !strcmp(text, "1"))
		text = "yes";
	else if (!strcmp(text, "off") || !strcmp(text, "false") || !strcmp(text, "0"))
		text = "no";
	return set_choice(member, row, text);
}

/* Which formats there are depends on the command, which may come later. */
SETTER(set_format)
{
	struct options *options = member;

	options->format_name = text ?: row->name;
	options->view.dump.format = dump_format_find(options->format_name);
	options->view.format = FORMAT_NORMAL;
	if (text)
		set_choice(&options->view.format, row, text);
	return NULL;
}

SETTER(set_leaks)
{
	*(unsigned *)member = text ? LEAKS_ALL : LEAKS_OF_PROGRAM;
	return !text || !strcmp(text, "all") ? NULL : "all, or no value";
}

SETTER(set_count)
{
	uint64_t count;

	if (!parse_count(text, &count) || !count || count > INT32_MAX)
		return "a whole number from 1 to 2147483647";
	*(uint32_t *)member = (uint32_t)count;
	return NULL;
}

SETTER(set_sample_rate)
{
	uint32_t *rate_hz = member;

	*rate_hz = USUAL_SAMPLE_RATE_HZ;
	if (text && (set_count(member, row, text) || *rate_hz > SAMPLE_RATE_LIMIT_HZ))
		return "samples a second, from 1 to 10000";
	return NULL;
}

SETTER(set_duration)
{
	return parse_duration(text, 1, member) ? NULL : "a time such as 5us, in ns, us, ms, s or m";
}

/* A bare number is seconds, as for timeout(1). */
SETTER(set_long_duration)
{
	return parse_duration(text, NS_PER_SECOND, member) ? NULL :
							     "a time such as 5s, in ms, s or m";
}

SETTER(set_file_size)
{
	if (!parse_size(text, member) || *(uint64_t *)member < 8192)
		return "a size of at least 8K, such as 500M";
	return NULL;
}

SETTER(set_budget)
{
	struct options *options = member;
	char *end;
	double percent = strtod(text, &end);

	options->has_budget_option = true;
	options->record.budget = 0;
	if (!strcmp(text, "off") || !strcmp(text, "none"))
		return NULL;
	end += strspn(end, " ");
	if (!(percent >= 0.01 && percent < 100) || end[*end == '%'])
		return "a share of the time from 0.01% to below 100%, such as 5%; or off";
	options->record.budget = percent / 100;
	return NULL;
}

SETTER(set_flight_size)
{
	if (!parse_size(text, member) || *(uint64_t *)member < FLIGHT_SMALLEST_BYTES ||
	    *(uint64_t *)member / getpagesize() > (uint64_t)sysconf(_SC_PHYS_PAGES) / 2)
		return "a size from 64K to half of this machine's memory, such as 64M";
	return NULL;
}

SETTER(set_port)
{
	return set_count(member, row, text) || *(uint32_t *)member > UINT16_MAX ?
		       "a port from 1 to 65535" :
		       NULL;
}

SETTER(add_pattern)
{
	struct options *options = member;

	array_push(&options->patterns, (struct typed_pattern){ row->letter, text });
	return NULL;
}

SETTER(add_slow)
{
	return add_pattern(member, &(struct option_row){ .letter = SLOW_LETTER }, text);
}

bool option_is_pattern(const struct option_row *row)
{
	return row->set == add_pattern;
}

SETTER(set_trace)
{
	unsigned choice = 0;
	const char *expected = set_choice(&choice, row, text);

	*(bool *)member = choice;
	return expected;
}

SETTER(add_signal)
{
	struct filter_options *filter = member;
	uint32_t flags;
	int number;

	if (!signal_trigger_parse(text, &number, &flags))
		exit(1);
	filter->signals[number] = flags;
	return NULL;
}

SETTER(add_watch)
{
	return values_add_watch(member, text) ? NULL : "cpu or var:NAME, up to 8 times";
}

SETTER(add_prototypes)
{
	if (!values_add_prototypes(member, text))
		exit(1);
	return NULL;
}

SETTER(add_tids)
{
	struct session_options *session = member;
	char *copy = must_strdup(text), *rest = copy;
	const char *error = NULL;

	while (rest && !error) {
		uint32_t tid = 0;

		error = set_count(&tid, row, strsep(&rest, ",;"));
		array_push(&session->tids, tid);
	}
	free(copy);
	return error ? "thread ids, such as 4242,4243" : NULL;
}

static bool parse_bound(const char *text, struct time_bound *bound)
{
	*bound = (struct time_bound){ 0 };
	if (!*text)
		return true;
	bound->kind =
		isalpha((unsigned char)text[strlen(text) - 1]) ? BOUND_ELAPSED : BOUND_TIMESTAMP;
	return parse_duration(text, NS_PER_SECOND, &bound->ns);
}

SETTER(set_range)
{
	struct session_options *session = member;
	char *start = must_strdup(text), *end = start;
	bool valid;

	strsep(&end, "~");
	valid = end && parse_bound(start, &session->start) && parse_bound(end, &session->end);
	free(start);
	if (!valid)
		return "START~END, each a timestamp, an elapsed time such as 40us, or empty";
	if (session->start.kind == session->end.kind && session->start.ns > session->end.ns)
		return "a start that is not after the end";
	return NULL;
}

SETTER(set_diff_policy)
{
	struct diff_options *diff = member;
	const struct {
		const char *word;
		bool *flag;
		bool value;
	} policies[] = {
		{ "abs", &diff->by_sign, false },    { "no-abs", &diff->by_sign, true },
		{ "percent", &diff->percent, true }, { "no-percent", &diff->percent, false },
		{ "full", &diff->full, true },	     { "compact", &diff->full, false },
	};
	char *copy = must_strdup(text), *rest = copy;
	size_t at = 0;

	while (rest && at < COUNT_OF(policies)) {
		const char *word = strsep(&rest, ",");

		for (at = 0; at < COUNT_OF(policies) && strcmp(policies[at].word, word) != 0;)
			at++;
		if (at < COUNT_OF(policies))
			*policies[at].flag = policies[at].value;
	}
	free(copy);
	return at < COUNT_OF(policies) ? NULL :
					 "some of abs, no-abs, percent, no-percent, full, compact";
}
