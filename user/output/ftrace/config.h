/* An .fcf file of ftrace's: the live log, and the tables of the statistics file. */
#pragma once

#include <regex.h>

#include "user/output/columns.h"

enum ftrace_content {
	SHOWS_COUNT,
	SHOWS_TIME,
	SHOWS_TIME_PER_CALL,
	SHOWS_NAME,
	SHOWS_BRANCH,
	SHOWS_ADDRESS,
	SHOWS_SOURCE,
	SHOWS_ALLOCATION_SOURCE,
};

struct ftrace_column {
	char letter;
	const char *name;
	const char *title;
	const char *key; /* in JSON */
	enum ftrace_content content;
	const char *field; /* in the table of columns; or NULL */
	const char *less; /* another, to subtract; or NULL */
};

struct ftrace_rule {
	regex_t *pattern;
	bool includes;
	char *text;
};

typedef ARRAY(struct ftrace_rule) ftrace_rules;

enum logger_type {
	LOGGER_GLOBAL,
	LOGGER_TREE
};

enum logger_unit {
	UNIT_AUTO,
	UNIT_SECOND,
	UNIT_TICKS
};

/* By those two; each ends with NULL. */
extern const char *const logger_types[], *const logger_units[];

struct ftrace_logger {
	enum logger_type type;
	enum logger_unit unit;
	ARRAY(const struct ftrace_column *) columns;
	ftrace_rules rules;
};

struct ftrace_config {
	bool logs;
	bool json;
	ftrace_rules rules; /* of the live log */
	ARRAY(struct ftrace_logger) loggers;
};

/*
 * Takes any bytes. Returns NULL; or "line N: " and what is wrong there, which the caller frees.
 * Either way @config is to be freed.
 */
char *ftrace_config_parse(struct ftrace_config *config, const char *bytes, size_t size);
void ftrace_config_free(struct ftrace_config *config);

/* Whether some table has a column from @source, or one with @content. */
bool ftrace_config_uses(const struct ftrace_config *config, enum column_source source);
bool ftrace_config_shows(const struct ftrace_config *config, enum ftrace_content content);

/* Says which include lines fit none of the functions that @session knows. */
void ftrace_config_report_unmatched(const struct ftrace_config *config,
				    const struct session *session);

/* What @rules say of each function. It is worked out when first asked for. */
struct verdicts {
	const ftrace_rules *rules;
	ARRAY(uint8_t) known; /* 0, or 1 + whether it is shown */
};

bool verdicts_judge(struct verdicts *verdicts, const struct session *session, uint32_t function);

static inline bool verdicts_show(struct verdicts *verdicts, const struct session *session,
				 uint32_t function)
{
	if (function < verdicts->known.capacity && verdicts->known.items[function])
		return verdicts->known.items[function] - 1;
	return verdicts_judge(verdicts, session, function);
}
