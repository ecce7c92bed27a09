/* Matches function patterns, and remembers the nearest misses of those that match nothing. */
#include "user/filter/pattern.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "format/trace.h"
#include "user/base/memory.h"
#include "user/base/message.h"
#include "user/filter/regex_limits.h"
#include "user/symbols/demangle.h"

#define NEAREST_COUNT 3
#define TYPO_LIMIT 2
#define TYPO_LENGTH_LIMIT 128
#define TOO_FAR SIZE_MAX

enum pattern_kind {
	MATCH_EXACT,
	MATCH_ALL,
	MATCH_REGEX,
	MATCH_GLOB
};

struct miss {
	char *name;
	size_t distance;
};

struct pattern {
	const char *option;
	char *text; /* as typed */
	char *name;
	const char *module;
	enum pattern_kind kind;
	regex_t regex;
	bool matched;
	struct miss nearest[NEAREST_COUNT];
};

/* Whether @name ends in a C++ operator, whose punctuation is then no wildcard. */
static bool names_operator(const char *name)
{
	const char *word = strstr(name, "operator");
	const char *sign;

	if (!word || strcspn(name, ".?*+^|[") < (size_t)(word - name))
		return false;
	sign = word + strlen("operator");
	return !sign[strspn(sign, "+-*/%^&|~!=<>,()[]")] || !strcmp(sign, "(cast)") ||
	       !strcmp(sign, " new[]") || !strcmp(sign, " delete[]");
}

static enum pattern_kind classify(const char *name, enum pattern_syntax syntax)
{
	if (names_operator(name))
		return MATCH_EXACT;
	if (syntax == PATTERN_GLOB) {
		if (!strcmp(name, "*"))
			return MATCH_ALL;
		return strpbrk(name, "*?[") ? MATCH_GLOB : MATCH_EXACT;
	}
	if (!strcmp(name, ".") || !strcmp(name, ".*"))
		return MATCH_ALL;
	return strpbrk(name, ".?*+^$|()[]{}\\") ? MATCH_REGEX : MATCH_EXACT;
}

static bool compile(struct pattern *pattern, enum pattern_syntax syntax)
{
	enum pattern_kind kind = classify(pattern->name, syntax);
	const char *excess = kind == MATCH_REGEX ? regex_excess(pattern->name) : NULL;
	char reason[128];
	int error;

	if (!*pattern->name || (pattern->module && !*pattern->module)) {
		say("%s '%s': expected NAME or NAME@MODULE", pattern->option, pattern->text);
		return false;
	}
	if (excess) {
		say("%s '%.80s' is too much for a regular expression: %s; simplify it",
		    pattern->option, pattern->text, excess);
		return false;
	}
	error = kind == MATCH_REGEX ?
			regcomp(&pattern->regex, pattern->name, REG_EXTENDED | REG_NOSUB) :
			0;
	/* A name with its parameters or template arguments need not be a good expression. */
	if (error && strstr(pattern->name, "::")) {
		kind = MATCH_EXACT;
	} else if (error) {
		regerror(error, &pattern->regex, reason, sizeof(reason));
		say("%s '%s' is not a regular expression: %s%s", pattern->option, pattern->text,
		    reason, pattern->name[0] == '*' ? "; for wildcards, add --match=glob" : "");
		return false;
	}
	pattern->kind = kind;
	return true;
}

struct pattern *pattern_create(const char *option, const char *text, enum pattern_syntax syntax)
{
	struct pattern *pattern = must_calloc(1, sizeof(*pattern));
	char *at;

	pattern->option = option;
	pattern->text = must_strdup(text);
	pattern->name = must_strdup(text);
	at = strrchr(pattern->name, '@');
	if (at) {
		*at = '\0';
		pattern->module = at + 1;
	}
	if (compile(pattern, syntax))
		return pattern;
	pattern_destroy(pattern);
	return NULL;
}

void pattern_destroy(struct pattern *pattern)
{
	if (!pattern)
		return;
	if (pattern->kind == MATCH_REGEX)
		regfree(&pattern->regex);
	for (size_t i = 0; i < NEAREST_COUNT; i++)
		free(pattern->nearest[i].name);
	free(pattern->name);
	free(pattern->text);
	free(pattern);
}

bool pattern_has_module(const struct pattern *pattern)
{
	return pattern->module != NULL;
}

bool pattern_matches_module(const struct pattern *pattern, const char *path)
{
	const char *name;

	if (!pattern->module)
		return true;
	name = basename(path);
	name += *name == '[' && *pattern->module != '[';
	return !strncmp(name, pattern->module, strlen(pattern->module));
}

bool pattern_matches_all(const struct pattern *pattern)
{
	return pattern->kind == MATCH_ALL;
}

/* Levenshtein's distance. @typed is shorter than TYPO_LENGTH_LIMIT. */
static size_t edit_distance(const char *typed, size_t length, const char *name)
{
	size_t row[TYPO_LENGTH_LIMIT];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *name; name++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (typed[i - 1] != *name);

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

/* Typing errors come first, then names that contain what was typed, the shortest first. */
static size_t distance_to(const char *typed, const char *name)
{
	size_t typed_length = strlen(typed), length = strlen(name);

	if (typed_length < TYPO_LENGTH_LIMIT && length <= typed_length + TYPO_LIMIT &&
	    typed_length <= length + TYPO_LIMIT) {
		size_t distance = edit_distance(typed, typed_length, name);

		if (distance <= TYPO_LIMIT && distance < typed_length)
			return distance;
	}
	return strcasestr(name, typed) ? TYPO_LIMIT + length : TOO_FAR;
}

/* @part is what counts of @name. */
static void remember_miss(struct pattern *pattern, const char *part, const char *name)
{
	struct miss *nearest = pattern->nearest;
	size_t distance = distance_to(pattern->name, part);
	size_t same = 0;

	while (same < NEAREST_COUNT && nearest[same].name && strcmp(nearest[same].name, name) != 0)
		same++;
	if (same < NEAREST_COUNT && nearest[same].name)
		return;
	for (size_t i = 0; distance != TOO_FAR && i < NEAREST_COUNT; i++) {
		if (nearest[i].name && nearest[i].distance <= distance)
			continue;
		free(nearest[NEAREST_COUNT - 1].name);
		memmove(&nearest[i + 1], &nearest[i], (NEAREST_COUNT - 1 - i) * sizeof(*nearest));
		nearest[i] = (struct miss){ must_strdup(name), distance };
		return;
	}
}

void pattern_suggest_module(struct pattern *pattern, const char *name, const char *module)
{
	char *whole;

	if (strcmp(pattern->name, name) != 0)
		return;
	whole = must_format("%s@%s", name, module);
	remember_miss(pattern, name, whole);
	free(whole);
}

static bool fits(const struct pattern *pattern, const char *name)
{
	if (!strcmp(pattern->name, name))
		return true;
	if (pattern->kind == MATCH_REGEX)
		return !regexec(&pattern->regex, name, 0, NULL, 0);
	return pattern->kind == MATCH_GLOB && !fnmatch(pattern->name, name, 0);
}

/* "parser::parse" and "::parse" fit "json::parser::parse". A bare "parse" is a C function. */
static bool fits_tail(const struct pattern *pattern, const char *name)
{
	size_t length = strlen(name), typed = strlen(pattern->name);
	const char *colons = strstr(pattern->name, "::");

	if (!colons || length < typed + 2 || strcmp(name + length - typed, pattern->name) != 0)
		return false;
	return colons == pattern->name || !strncmp(name + length - typed - 2, "::", 2);
}

static bool fits_style(const struct pattern *pattern, const char *symbol, enum demangle_style style)
{
	char *name = demangle(symbol, style);
	bool same = name && (!strcmp(name, pattern->name) || fits_tail(pattern, name));

	free(name);
	return same;
}

/* A mangled symbol holds its parameters' types, which only a pattern that asks for it may see. */
static bool fits_other_spelling(const struct pattern *pattern, const char *symbol)
{
	const char *start = pattern->name + (pattern->name[0] == '^');

	if (!strncmp(start, symbol, 2))
		return fits(pattern, symbol);
	return strpbrk(pattern->name, "(<#") && (fits_style(pattern, symbol, DEMANGLE_FULL) ||
						 fits_style(pattern, symbol, DEMANGLE_DISTINCT));
}

bool pattern_matches(struct pattern *pattern, const char *symbol)
{
	char *demangled;
	bool found;

	if (pattern->kind == MATCH_ALL)
		return pattern->matched = true;
	demangled = demangle(symbol, DEMANGLE_SIMPLE);
	found = demangled ? fits(pattern, demangled) || fits_tail(pattern, demangled) ||
				    fits_other_spelling(pattern, symbol) :
			    fits(pattern, symbol);
	pattern->matched |= found;
	if (!pattern->matched)
		remember_miss(pattern, demangled ?: symbol, demangled ?: symbol);
	free(demangled);
	return found;
}

/* Whether its only special characters are dots between names, so that it is meant as one name. */
static bool is_dotted_name(const char *text)
{
	return !strpbrk(text, "?*+^$|()[]{}\\") && *text != '.' && text[strlen(text) - 1] != '.';
}

bool pattern_matches_function(struct pattern *pattern, const struct trace_function *function)
{
	const char *tail = function->name;

	if (!(function->flags & FUNCTION_PYTHON) || !is_dotted_name(pattern->name))
		return pattern_matches(pattern, function->name);
	for (tail += strlen(tail);; tail--) {
		if (tail > function->name && tail[-1] != '.')
			continue;
		if (!strcmp(tail, pattern->name))
			return pattern->matched = true;
		if (!pattern->matched)
			remember_miss(pattern, tail, function->name);
		if (tail == function->name)
			break;
	}
	return false;
}

bool pattern_matches_path(struct pattern *pattern, const char *path)
{
	size_t typed = strlen(pattern->name);
	bool found = pattern->kind == MATCH_ALL || fits(pattern, path);

	for (const char *part = path; part && !found; part = strchr(part, '/')) {
		part += *part == '/';
		found = (pattern->kind == MATCH_GLOB && fits(pattern, part)) ||
			(!strncmp(part, pattern->name, typed) &&
			 (!part[typed] || part[typed] == '/' || part[typed - 1] == '/'));
	}
	pattern->matched |= found;
	if (!pattern->matched)
		remember_miss(pattern, basename(path), basename(path));
	return found;
}

bool pattern_covers(struct pattern *pattern, const struct pattern *other)
{
	if (strcmp(pattern->text, other->text) != 0)
		return !pattern->module && other->kind == MATCH_EXACT &&
		       pattern_matches(pattern, other->name);
	pattern->matched = true;
	return true;
}

void pattern_report_unmatched(const struct pattern *pattern)
{
	char *hint;

	/* A planner need not show any name to a pattern that fits all. */
	if (pattern->matched || (pattern->kind == MATCH_ALL && !pattern->module))
		return;
	hint = must_strdup("");
	for (size_t i = 0; i < NEAREST_COUNT && pattern->nearest[i].name; i++) {
		char *longer = must_format("%s%s%s", hint,
					   i ? ", " : "; nearest: ", pattern->nearest[i].name);

		free(hint);
		hint = longer;
	}
	say("%s '%s' matches no function%s%s", pattern->option, pattern->text,
	    strcmp(pattern->option, "-L") ? "" : " with a known source file", hint);
	free(hint);
}
