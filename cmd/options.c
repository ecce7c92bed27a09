/* Parses the command line by the option table. */
#include "cmd/options.h"

#include <getopt.h>
#include <string.h>

#include "user/base/message.h"
#include "user/timeline/open.h"

/* getopt_long() returns this plus the row's number for a long option. */
#define FIRST_ROW_CODE 256

struct parser {
	ARRAY(struct option) long_options;
	ARRAY(char) letters;
	ARRAY(const struct option_row *) used;
};

static void prepare(struct parser *parser)
{
	/* Stop at the first word that is no option, and leave the messages to us. */
	array_push(&parser->letters, '+');
	array_push(&parser->letters, ':');
	for (const struct option_row *row = option_table; row->name; row++) {
		array_push(&parser->long_options,
			   (struct option){ row->name,
					    row->value_name ? required_argument : no_argument, NULL,
					    FIRST_ROW_CODE + (int)(row - option_table) });
		if (row->letter)
			array_push(&parser->letters, row->letter);
		if (row->letter && row->value_name)
			array_push(&parser->letters, ':');
	}
	array_push(&parser->long_options, (struct option){ 0 });
	array_push(&parser->letters, '\0');
}

static const struct option_row *row_for(int code)
{
	if (code >= FIRST_ROW_CODE)
		return &option_table[code - FIRST_ROW_CODE];
	for (const struct option_row *row = option_table; code && row->name; row++)
		if (row->letter == code)
			return row;
	return NULL;
}

/* "-D (--depth)" or "--tid". It lasts until the next call. */
static const char *spelling(const struct option_row *row)
{
	static char text[64];

	if (row->letter)
		snprintf(text, sizeof(text), "-%c (--%s)", row->letter, row->name);
	else
		snprintf(text, sizeof(text), "--%s", row->name);
	return text;
}

static void take_option(struct parser *parser, struct options *options, int code, const char *word)
{
	bool misused = code == '?' || code == ':';
	const struct option_row *row = row_for(misused ? optopt : code);
	const char *expected;

	if (!row && optopt)
		die("unknown option -%c; see weft --help", optopt);
	if (!row)
		die("unknown or ambiguous option %s; see weft --help", word);
	if (!row->set)
		die("uftrace's option %s is not supported yet", spelling(row));
	if (misused && row->value_name)
		die("%s needs a value: %s", spelling(row), row->value_name);
	if (misused)
		die("%s takes no value", spelling(row));
	expected = row->set((char *)options + row->offset, row, optarg);
	if (expected)
		die("bad value '%s' for %s: expected %s", optarg, spelling(row), expected);
	array_push(&parser->used, row);
}

/* Returns whether "--" ended them. */
static bool take_options(struct parser *parser, struct options *options, int argc, char **argv)
{
	for (;;) {
		int before = optind;
		int code = getopt_long(argc, argv, parser->letters.items,
				       parser->long_options.items, NULL);

		if (code == -1)
			return optind > before;
		take_option(parser, options, code, argv[optind - 1]);
	}
}

static const struct command *find_command(const char *name)
{
	for (const struct command *command = command_table; name && command->name; command++)
		if (!strcmp(command->name, name))
			return command;
	return NULL;
}

static bool compile_pattern(struct options *options, char letter, const char *text)
{
	struct patch_rule patch = { .unpatch = letter == 'U' };
	struct filter_rule rule;

	if (letter != 'P' && letter != 'U') {
		if (rule_parse(&rule, letter, text, options->view.syntax))
			array_push(&options->filter.rules, rule);
		return rule.pattern;
	}
	patch.pattern = pattern_create(patch.unpatch ? "-U" : "-P", text, options->view.syntax);
	array_push(&options->patch_rules, patch);
	return patch.pattern;
}

/* As in uftrace, one option may hold several, between semicolons. */
static void compile_patterns(struct options *options)
{
	array_for_each(typed, &options->patterns) {
		char *copy = must_strdup(typed->text), *rest = copy;

		do {
			if (!compile_pattern(options, typed->letter, strsep(&rest, ";")))
				exit(1);
		} while (rest && *rest);
		free(copy);
	}
}

/* Hands each layer the options that it shares with others. */
static void connect_layers(struct options *options, char **argv)
{
	struct record_options *record = &options->record;

	record->program = options->arguments;
	record->command_line = argv;
	record->symbol_folder = options->session.symbol_folder;
	record->filter = &options->filter;
	record->plan.filter = &options->filter;
	record->plan.min_size = options->filter.min_size;
	options->view.triggers = &options->filter;
	record->plan.rules = options->patch_rules.items;
	record->plan.rule_count = options->patch_rules.count;
	if (!options->data_path)
		options->data_path = options->command->bit & FOR_RECORDING ? USUAL_TRACE : usual_trace();
	if (options->command->bit & FOR_RECORDING)
		return;
	options->filter.no_libcall = record->plan.no_libcall;
	options->session.filter = &options->filter;
}

static void check(const struct parser *parser, const struct options *options)
{
	const struct command *command = options->command;

	if (!command->run)
		die("uftrace's command '%s' is not supported yet", command->name);
	array_for_each(row, &parser->used)
		if (!((*row)->commands & command->bit))
			die("%s is not an option of '%s'; see weft %s --help", spelling(*row),
			    command->name, command->name);
	if (command->bit & FOR_RECORDING && !*options->arguments)
		die("no program to trace: weft %s [OPTION...] %s", command->name,
		    command->arguments);
	if (!(command->bit & (FOR_RECORDING | FOR_CONVERT)) && *options->arguments)
		die("unexpected argument '%s'; a trace is named with -d", *options->arguments);
}

void options_parse(struct options *options, int argc, char **argv)
{
	struct parser parser = { 0 };
	bool ended;

	*options = (struct options){ 0 };
	prepare(&parser);
	ended = take_options(&parser, options, argc, argv);
	options->command = ended ? NULL : find_command(argv[optind]);
	if (options->command) {
		optind++;
		ended = take_options(&parser, options, argc, argv);
	}
	if (options->command && options->command->bit == FOR_GRAPH && optind < argc) {
		options->view.function = argv[optind++];
		if (!ended)
			take_options(&parser, options, argc, argv);
	}
	options->arguments = argv + optind;
	if (!options->command && optind < argc)
		options->command = find_command("live");
	if (options->command && !options->help && !options->version) {
		check(&parser, options);
		compile_patterns(options);
		connect_layers(options, argv);
	}
	array_free(&parser.long_options);
	array_free(&parser.letters);
	array_free(&parser.used);
}

void options_free(struct options *options)
{
	array_for_each(rule, &options->filter.rules)
		pattern_destroy(rule->pattern);
	array_for_each(rule, &options->patch_rules)
		pattern_destroy(rule->pattern);
	array_free(&options->filter.rules);
	array_free(&options->patch_rules);
	array_free(&options->patterns);
	array_free(&options->session.tids);
}
