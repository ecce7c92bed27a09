/* A function pattern as typed after -F, -N, -P or -U: NAME[@MODULE]. */
#pragma once

#include <stdbool.h>

enum pattern_syntax {
	PATTERN_REGEX,
	PATTERN_GLOB,
};

struct pattern;

/* @option, such as "-F", is for messages. Says what is wrong and returns NULL on bad input. */
struct pattern *pattern_create(const char *option, const char *text, enum pattern_syntax syntax);
void pattern_destroy(struct pattern *pattern);

/* Whether it has an @MODULE part, and whether that, if any, fits the file at @path. */
bool pattern_has_module(const struct pattern *pattern);
bool pattern_matches_module(const struct pattern *pattern, const char *path);

/* Whether it fits every name, so that none needs demangling. */
bool pattern_matches_all(const struct pattern *pattern);

/* @symbol is as in the symbol table. The pattern remembers a match, and the nearest misses. */
bool pattern_matches(struct pattern *pattern, const char *symbol);

/* Whether @other is typed alike, or is a plain name that @pattern fits. */
bool pattern_covers(struct pattern *pattern, const struct pattern *other);

/* The same; and a Python function also goes by the parts of its name after any dot. */
struct trace_function;
bool pattern_matches_function(struct pattern *pattern, const struct trace_function *function);

/* For a function that only a pattern with its @module fits: that spelling is among the nearest. */
void pattern_suggest_module(struct pattern *pattern, const char *name, const char *module);

/* A plain name fits a file, a folder above it, or several of those in a row. */
bool pattern_matches_path(struct pattern *pattern, const char *path);

/* If it never matched, says so, and names the nearest symbols that it was shown. */
void pattern_report_unmatched(const struct pattern *pattern);
