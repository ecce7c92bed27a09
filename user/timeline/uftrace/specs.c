/* Parses uftrace's argument specs, and combines those that apply to a function. */
#include "user/timeline/uftrace/specs.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "user/symbols/demangle.h"

#define SPEC_LIMIT 128

static void read_rules(spec_rules *rules, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, ";");
		struct spec_rule rule = { .name = must_format("%.*s", (int)length, text) };
		char *at = strchr(rule.name, '@');

		rule.specs = at ? at + 1 : "";
		if (at)
			*at = '\0';
		array_push(rules, rule);
		text += length + (text[length] == ';');
	}
}

void specs_read(struct specs *specs, const struct info *info)
{
	static const char *const typed[] = { "argspec", "retspec" };
	static const char *const known[] = { "argauto", "retauto" };
	bool globs = !strcmp(info_value(info, "pattern_type"), "glob");

	specs->automatic = !strcmp(info_value(info, "auto-args"), "1");
	specs->enums = info_value(info, "enumauto");
	for (enum side side = 0; side < SIDES; side++) {
		read_rules(&specs->typed[side], info_value(info, typed[side]));
		read_rules(&specs->known[side], info_value(info, known[side]));
		array_for_each(rule, &specs->typed[side])
			rule->pattern = pattern_create("uftrace's argument spec", rule->name,
						       globs ? PATTERN_GLOB : PATTERN_REGEX);
	}
}

static void free_rules(spec_rules *rules)
{
	array_for_each(rule, rules) {
		pattern_destroy(rule->pattern);
		free(rule->name);
	}
	array_free(rules);
}

void specs_free(struct specs *specs)
{
	for (enum side side = 0; side < SIDES; side++) {
		free_rules(&specs->typed[side]);
		free_rules(&specs->known[side]);
	}
}

/* Reads what follows the slash. */
static const char *parse_format(struct spec *spec, const char *text)
{
	char *rest = (char *)text;

	if (isalpha((unsigned char)*rest))
		spec->format = *rest++;
	if (strchr("sSct", spec->format))
		spec->size = spec->format == 'c';
	if (isdigit((unsigned char)*rest)) {
		unsigned long number = strtoul(rest, &rest, 10);

		spec->size = MIN(spec->format == 't' ? number : number / 8, UINT16_MAX);
	}
	if (*rest == ':') {
		spec->type = ++rest;
		spec->type_length = (int)strcspn(rest, "%,");
		rest += spec->type_length;
	}
	return rest;
}

/* Returns false if the word at @text is no spec. */
static bool parse_spec(struct spec *spec, const char *text, enum side *side)
{
	char *word = (char *)text, *rest;
	const char *end;

	*spec = (struct spec){ .format = after("fparg", word) ? 'f' : 'd', .size = 8, .type = "" };
	*side = after("retval", word) ? SIDE_EXIT : SIDE_ENTRY;
	rest = after("retval", word) ?: after("arg", word) ?: after("fparg", word);
	if (!rest || (*side == SIDE_ENTRY && !isdigit((unsigned char)*rest)))
		return false;
	spec->index = strtoul(rest, &rest, 10);
	end = *rest == '/' ? parse_format(spec, rest + 1) : rest;
	if (*side == SIDE_EXIT)
		return true;
	if (*end == '%')
		snprintf(spec->key, sizeof(spec->key), "%.*s", (int)strcspn(end, ","), end);
	else
		snprintf(spec->key, sizeof(spec->key), "%s%u", spec->format == 'f' ? "fp" : "",
			 spec->index);
	return true;
}

static void merge(spec_list *list, struct spec spec)
{
	array_for_each(earlier, list) {
		if (!strcasecmp(earlier->key, spec.key)) {
			if (spec.exact || !earlier->exact)
				*earlier = spec;
			return;
		}
	}
	if (list->count < SPEC_LIMIT)
		array_push(list, spec);
}

static const char *next_word(const char *text)
{
	text += strcspn(text, ",");
	return text + (*text == ',');
}

/* Returns whether @text has any spec, of either side. */
static bool merge_all(spec_list *list, const char *text, enum side wanted, bool exact)
{
	bool any = false;
	struct spec spec;
	enum side side;

	for (; *text; text = next_word(text)) {
		if (!parse_spec(&spec, text, &side))
			continue;
		any = true;
		spec.exact = exact;
		if (side == wanted)
			merge(list, spec);
	}
	return any;
}

/* A word that is no spec names a module. */
static bool fits_module(const char *text, const struct code_symbol *symbol)
{
	struct spec spec;
	enum side side;

	for (; *text; text = next_word(text)) {
		size_t length = strcspn(text, ",");

		if (parse_spec(&spec, text, &side))
			continue;
		if (length == strlen("plt") && !strncasecmp(text, "plt", length))
			return symbol->type == 'P';
		return !strncmp(basename(symbol->module->path), text, length);
	}
	return true;
}

static const char *automatic_specs(const struct specs *specs, const struct code_symbol *symbol,
				   enum side side)
{
	if (symbol->specs[side])
		return symbol->specs[side];
	array_for_each(rule, &specs->known[side])
		if (!strcmp(rule->name, symbol->name))
			return rule->specs;
	return "";
}

spec_list specs_of(const struct specs *specs, const struct code_symbol *symbol, enum side side)
{
	char *demangled = demangle(symbol->name, DEMANGLE_SIMPLE);
	const char *automatic = automatic_specs(specs, symbol, side);
	spec_list list = { 0 };

	array_for_each(rule, &specs->typed[side]) {
		bool exact = !strcmp(rule->name, symbol->name) ||
			     (demangled && !strcmp(rule->name, demangled));

		if ((exact || (rule->pattern && pattern_matches(rule->pattern, symbol->name))) &&
		    fits_module(rule->specs, symbol) && !merge_all(&list, rule->specs, side, exact))
			merge_all(&list, automatic, side, exact);
	}
	if (!list.count && specs->automatic)
		merge_all(&list, automatic, side, false);
	free(demangled);
	return list;
}
