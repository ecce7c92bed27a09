/* Which values to record: -A, -R, -a, -W and their kin, parsed. */
#pragma once

#include "user/filter/pattern.h"
#include "user/values/type.h"

#define WATCH_LIMIT 8

/* One of argN, fpargN or retval, with its format and place. */
struct value_spec {
	char *slot; /* a later one for the same slot replaces it */
	bool is_result;
	struct parameter parameter;
};

struct value_rule {
	struct pattern *pattern;
	ARRAY(struct value_spec) specs;
	bool known_arguments; /* those that DWARF or a prototype describes */
	bool known_result;
	bool call_site;
	const char *text; /* the option and its pattern, for messages */
	bool matched;
	bool found_signature;
};

/* Starts as zeroes. */
struct value_options {
	ARRAY(struct value_rule) rules;
	ARRAY(const char *) watches; /* "cpu", or "var:" and a name */
	struct prototype *prototypes; /* from --prototypes */
	bool automatic; /* -a */
	bool source_lines; /* record where each function is defined */
	struct type_pool pool;
};

/* These say what is wrong and return false on bad input. @option is "-A", "-R" or "-T". */
bool values_add_rule(struct value_options *options, const char *option, const char *text,
		     enum pattern_syntax syntax);
bool values_add_prototypes(struct value_options *options, const char *path);

/* Returns false unless @text is something to watch, and there is room. It must outlive the options.
 */
bool values_add_watch(struct value_options *options, const char *text);

void value_options_free(struct value_options *options);
