/* Parses an .fcf file, and applies its patterns. */
#include "user/output/ftrace/config.h"

#include <ctype.h>
#include <strings.h>

#include "user/base/message.h"
#include "user/base/utf8.h"
#include "user/filter/regex_limits.h"

#define BLANKS " \t\v\f"

/* clang-format off */
static const struct ftrace_column columns[] = {
	{ 'a', "Call", "Calls", "calls", SHOWS_COUNT, "call", NULL },
	{ 'b', "Name", "Name", "name", SHOWS_NAME, NULL, NULL },
	{ 'c', "Name", "Name", "name", SHOWS_BRANCH, NULL, NULL },
	{ 'd', "TotalTime", "Total T", "total_time", SHOWS_TIME, "total", NULL },
	{ 'e', "AvgTime", "Call T", "avg_time", SHOWS_TIME_PER_CALL, "total", NULL },
	{ 'f', "TotalScopeTime", "Total scope T", "total_scope_time", SHOWS_TIME, "self", NULL },
	{ 'g', "AvgScopeTime", "Call scope T", "avg_scope_time", SHOWS_TIME_PER_CALL, "self", NULL },
	{ 'h', "InstTotalTime", "Total inst T", "inst_total_time", SHOWS_TIME, "overhead", NULL },
	{ 'i', "InstAvgTime", "Call inst T", "inst_avg_time", SHOWS_TIME_PER_CALL, "overhead", NULL },
	{ 'j', "InstTotalScopeTime", "Total inst scope T", "inst_total_scope_time", SHOWS_TIME,
	  "self", "self-net" },
	{ 'k', "InstAvgScopeTime", "Call inst scope T", "inst_avg_scope_time", SHOWS_TIME_PER_CALL,
	  "self", "self-net" },
	{ 'l', "RealTotalTime", "Total real T", "real_total_time", SHOWS_TIME, "total-net", NULL },
	{ 'm', "RealAvgTime", "Call real T", "real_avg_time", SHOWS_TIME_PER_CALL, "total-net", NULL },
	{ 'n', "Address", "Address", "address", SHOWS_ADDRESS, NULL, NULL },
	{ 'o', "Source", "Source", "source", SHOWS_SOURCE, NULL, NULL },
	{ 'p', "AllocSize", "Alloc size", "alloc_size", SHOWS_COUNT, "alloc", NULL },
	{ 'q', "AllocNum", "Allocs", "alloc_num", SHOWS_COUNT, "allocs", NULL },
	{ 'r', "TotalAllocTime", "Total alloc T", "total_alloc_time", SHOWS_TIME, "alloc-time", NULL },
	{ 's', "FreeNum", "Frees", "free_num", SHOWS_COUNT, "frees", NULL },
	{ 't', "AllocSource", "Alloc source", "alloc_source", SHOWS_ALLOCATION_SOURCE, "allocs", NULL },
};
/* clang-format on */

const char *const logger_types[] = { [LOGGER_GLOBAL] = "global", [LOGGER_TREE] = "tree", NULL };
const char *const logger_units[] = {
	[UNIT_AUTO] = "auto", [UNIT_SECOND] = "second", [UNIT_TICKS] = "ticks", NULL
};

struct parser {
	struct ftrace_config *config;
	bool has_trace_line;
	char *error;
};

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	for (length = strlen(text); length && strchr(BLANKS, text[length - 1]); length--)
		continue;
	text[length] = '\0';
	return text;
}

/* The index of @word among @choices. Otherwise 0, with the parser's error set. */
static unsigned choose(struct parser *parser, const char *what, const char *word,
		       const char *const *choices)
{
	for (unsigned at = 0; choices[at]; at++)
		if (!strcasecmp(word, choices[at]))
			return at;
	if (!parser->error)
		parser->error = must_format("bad %s '%s': expected %s%s%s%s%s", what, word,
					    choices[0], choices[2] ? ", " : " or ", choices[1],
					    choices[2] ? " or " : "", choices[2] ?: "");
	return 0;
}

static void take_trace(struct parser *parser, char *value)
{
	parser->config->logs = choose(parser, "value of trace", value,
				      (const char *const[]){ "false", "true", NULL });
	parser->has_trace_line = true;
}

static void take_format(struct parser *parser, char *value)
{
	parser->config->json =
		choose(parser, "format", value, (const char *const[]){ "text", "json", NULL });
}

/* Of two with one name the later counts: %Name draws a tree where there is one. */
static const struct ftrace_column *find_column(const char *word)
{
	for (size_t at = COUNT_OF(columns); at--;)
		if (!strcasecmp(word, columns[at].name) ||
		    (tolower((unsigned char)*word) == columns[at].letter && !word[1]))
			return &columns[at];
	return NULL;
}

static void take_columns(struct parser *parser, struct ftrace_logger *logger, char *text)
{
	if (!parser->error && *text++ != '%')
		parser->error = must_strdup("the columns must start with %, as in %a%c%d");
	while (text && !parser->error) {
		const char *word = trim(strsep(&text, "%"));
		const struct ftrace_column *column = find_column(word);

		if (column)
			array_push(&logger->columns, column);
		else
			parser->error = must_format("unknown column '%%%s': expected %%a to %%t, "
						    "or a name such as %%Call or %%TotalTime",
						    word);
	}
}

static void take_logger(struct parser *parser, char *value)
{
	char *type = strsep(&value, "/"), *unit = strsep(&value, "/");
	struct ftrace_logger logger = { 0 };

	if (!value) {
		parser->error = must_strdup("expected logger=TYPE/UNIT/COLUMNS, as in "
					    "logger=tree/auto/%a%c%d");
		return;
	}
	logger.type = choose(parser, "type of logger", trim(type), logger_types);
	logger.unit = choose(parser, "unit", trim(unit), logger_units);
	take_columns(parser, &logger, trim(value));
	array_push(&parser->config->loggers, logger);
}

static void add_rule(struct parser *parser, const char *pattern, bool includes)
{
	struct ftrace_config *config = parser->config;
	ftrace_rules *rules = config->loggers.count ?
				      &config->loggers.items[config->loggers.count - 1].rules :
				      &config->rules;
	struct ftrace_rule rule = { must_calloc(1, sizeof(regex_t)), includes, NULL };
	char cause[128] = "it is missing; .* stands for all";
	const char *excess = regex_excess(pattern);
	int error = REG_ESIZE;

	if (*pattern && !excess)
		error = regcomp(rule.pattern, pattern, REG_EXTENDED);
	if (!error) {
		rule.text = must_strdup(pattern);
		array_push(rules, rule);
		return;
	}
	if (*pattern)
		regerror(error, rule.pattern, cause, sizeof(cause));
	parser->error =
		must_format("bad regular expression '%.200s': %s", pattern, excess ?: cause);
	free(rule.pattern);
}

static void take_include(struct parser *parser, char *value)
{
	add_rule(parser, value, true);
}

static void take_ignore(struct parser *parser, char *value)
{
	add_rule(parser, value, false);
}

static const struct keyword {
	const char *name;
	void (*take)(struct parser *parser, char *value);
} keywords[] = {
	{ "trace", take_trace },     { "format", take_format }, { "logger", take_logger },
	{ "include", take_include }, { "ignore", take_ignore },
};

/* A # within a word is no comment, since the names of lambdas have one. */
static char *without_comment(char *line)
{
	for (char *at = line; *at; at++)
		memset(at, ' ', blank_length(at));
	for (char *at = line; (at = strchr(at, '#')); at++) {
		if (at == line || strchr(BLANKS, at[-1])) {
			*at = '\0';
			break;
		}
	}
	return trim(line);
}

static void take_line(struct parser *parser, char *line)
{
	size_t length = strcspn(line, BLANKS "=");
	char *value = line + length + strspn(line + length, BLANKS);

	for (const struct keyword *row = keywords; row < keywords + COUNT_OF(keywords); row++) {
		if (length == strlen(row->name) && !strncasecmp(line, row->name, length)) {
			row->take(parser, trim(value + (*value == '=')));
			return;
		}
	}
	if (*line)
		parser->error = must_format("cannot understand '%.200s': expected trace=, format=, "
					    "logger=, include, ignore or a # comment",
					    line);
}

char *ftrace_config_parse(struct ftrace_config *config, const char *bytes, size_t size)
{
	char *text = memcpy(must_calloc(size + 1, 1), bytes, size), *error = NULL;
	struct parser parser = { config, .error = NULL };
	size_t number = 0;

	*config = (struct ftrace_config){ 0 };
	for (char *line = text, *end; line < text + size && !parser.error; line = end + 1) {
		number++;
		end = line + strcspn(line, "\r\n");
		if (!*end && end < text + size) {
			parser.error = must_strdup("it has a NUL byte; save the file as UTF-8");
			break;
		}
		if (end[0] == '\r' && end[1] == '\n')
			*end++ = '\0';
		*end = '\0';
		take_line(&parser, without_comment(line));
	}
	if (!parser.has_trace_line)
		config->logs = !config->loggers.count;
	if (parser.error)
		error = must_format("line %zu: %s", number, parser.error);
	free(parser.error);
	free(text);
	return error;
}

static void free_rules(ftrace_rules *rules)
{
	array_for_each(rule, rules) {
		regfree(rule->pattern);
		free(rule->pattern);
		free(rule->text);
	}
	array_free(rules);
}

void ftrace_config_free(struct ftrace_config *config)
{
	array_for_each(logger, &config->loggers) {
		array_free(&logger->columns);
		free_rules(&logger->rules);
	}
	array_free(&config->loggers);
	free_rules(&config->rules);
}

static bool is_from(const char *field, enum column_source source)
{
	const struct column *column = column_find(field);

	return column && column->source == source;
}

bool ftrace_config_uses(const struct ftrace_config *config, enum column_source source)
{
	array_for_each(logger, &config->loggers)
		array_for_each(column, &logger->columns)
			if (is_from((*column)->field, source) || is_from((*column)->less, source))
				return true;
	return false;
}

bool ftrace_config_shows(const struct ftrace_config *config, enum ftrace_content content)
{
	array_for_each(logger, &config->loggers)
		array_for_each(column, &logger->columns)
			if ((*column)->content == content)
				return true;
	return false;
}

/*
 * A match is the longest of those that start first, so it is the whole name if it can be. A name
 * such as operator() is no expression for itself, and counts as it is typed.
 */
static bool rule_fits(const struct ftrace_rule *rule, const struct function_name *name)
{
	regmatch_t match;

	return !strcmp(rule->text, name->text) ||
	       (!regexec(rule->pattern, name->text, 1, &match, 0) && !match.rm_so &&
		(uint32_t)match.rm_eo == name->length);
}

static bool rules_show(const ftrace_rules *rules, const struct function_name *name)
{
	for (size_t at = rules->count; at--;)
		if (rule_fits(&rules->items[at], name))
			return rules->items[at].includes;
	return true;
}

/* An ignore line is often there in case, as for the C++ library. */
static void report_unmatched(const ftrace_rules *rules, const struct session *session)
{
	array_for_each(rule, rules) {
		bool is_used = !rule->includes;

		for (uint32_t at = 0; !is_used && at < session->catalog->function_count; at++)
			is_used = rule_fits(rule, &session->names[at]);
		if (!is_used)
			say("'include %s' matches no function that was called; it must fit the "
			    "whole "
			    "name, without parameters",
			    rule->text);
	}
}

void ftrace_config_report_unmatched(const struct ftrace_config *config,
				    const struct session *session)
{
	report_unmatched(&config->rules, session);
	array_for_each(logger, &config->loggers)
		report_unmatched(&logger->rules, session);
}

bool verdicts_judge(struct verdicts *verdicts, const struct session *session, uint32_t function)
{
	bool is_shown = !(session->catalog->functions[function].flags & FUNCTION_EVENT) &&
			rules_show(verdicts->rules, &session->names[function]);

	array_reserve(&verdicts->known, (size_t)function + 1);
	verdicts->known.items[function] = 1 + is_shown;
	return is_shown;
}
