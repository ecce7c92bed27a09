/* Parses the command line by the option table. */
#include "cmd/options.h"

#include <getopt.h>
#include <libiberty/libiberty.h>
#include <string.h>

#include "cmd/option_file.h"
#include "cmd/option_stages.h"
#include "user/base/message.h"
#include "user/capture/program.h"
#include "user/script/script.h"

/* getopt_long() returns this plus the row's number for a long option. */
#define FIRST_ROW_CODE 256

#define OPTION_FILE_NESTING_LIMIT 8

struct parser {
	ARRAY(struct option) long_options;
	ARRAY(char) letters;
	unsigned open_files;
};

static int argument_kind(const struct option_row *row)
{
	if (!row->value_name)
		return no_argument;
	return *row->value_name == '[' ? optional_argument : required_argument;
}

static void prepare(struct parser *parser)
{
	/* Stop at the first word that is no option, and leave the messages to us. */
	array_push(&parser->letters, '+');
	array_push(&parser->letters, ':');
	for (const struct option_row *row = option_table; row->name; row++) {
		array_push(&parser->long_options,
			   (struct option){ row->name, argument_kind(row), NULL,
					    FIRST_ROW_CODE + (int)(row - option_table) });
		if (row->letter)
			array_push(&parser->letters, row->letter);
		if (row->letter && row->value_name)
			array_push(&parser->letters, ':');
	}
	array_push(&parser->long_options, (struct option){ 0 });
	array_push(&parser->letters, '\0');
}

bool option_needs_value(const struct option_row *row)
{
	return argument_kind(row) == required_argument;
}

const struct option_row *option_find_letter(int letter)
{
	for (const struct option_row *row = option_table; letter && row->name; row++)
		if (row->letter == letter)
			return row;
	return NULL;
}

static const struct option_row *row_for(int code)
{
	return code >= FIRST_ROW_CODE ? &option_table[code - FIRST_ROW_CODE] :
					option_find_letter(code);
}

const char *option_spelling(const struct option_row *row)
{
	static char text[64];

	if (row->letter)
		snprintf(text, sizeof(text), "-%c (--%s)", row->letter, row->name);
	else
		snprintf(text, sizeof(text), "--%s", row->name);
	return text;
}

static void take_option(struct options *options, int code, const char *word)
{
	bool misused = code == '?' || code == ':';
	const struct option_row *row = row_for(misused ? optopt : code);
	const char *expected;

	if (!row && optopt)
		die("unknown option -%c; see weft --help", optopt);
	if (!row)
		die("unknown or ambiguous option %s; see weft --help", word);
	if (misused && row->value_name)
		die("%s needs a value: %s", option_spelling(row), row->value_name);
	if (misused)
		die("%s takes no value", option_spelling(row));
	expected = row->set((char *)options + row->offset, row, optarg);
	if (expected)
		die("bad value '%s' for %s: expected %s", optarg, option_spelling(row), expected);
	array_push(&options->typed, (struct typed_option){ row, optarg });
	control_note_option(options, row, optarg);
}

static void take_words(struct parser *parser, struct options *options, char **words);

static void take_option_file(struct parser *parser, struct options *options)
{
	const char *path = options->option_file;
	char *text, **words = option_file_read(path, &text);

	array_push(&options->file_memory, text);
	array_push(&options->file_memory, words);
	options->option_file = NULL;
	if (++parser->open_files > OPTION_FILE_NESTING_LIMIT)
		die("the --opt-file %s names itself", path);
	take_words(parser, options, words + 1);
	parser->open_files--;
}

/* Moves @words past the options at its start. Returns whether "--" ended them. */
static bool take_options(struct parser *parser, struct options *options, char ***words)
{
	char **argv = *words - 1;
	int argc = countargv(argv), code, before;

	/* getopt starts afresh from 0. */
	for (optind = 0;;) {
		before = optind ?: 1;
		code = getopt_long(argc, argv, parser->letters.items, parser->long_options.items,
				   NULL);
		*words = argv + optind;
		if (code == -1)
			return optind > before;
		take_option(options, code, argv[optind - 1]);
		if (options->option_file) {
			take_option_file(parser, options);
			return take_options(parser, options, words);
		}
	}
}

const struct command *command_find(const char *name)
{
	for (const struct command *command = command_table; name && command->name; command++)
		if (!strcmp(command->name, name))
			return command;
	return NULL;
}

bool options_name_target(const struct options *options)
{
	return *options->arguments || options->record.pid;
}

bool options_run_program(const struct options *options)
{
	return options->command->bit & FOR_RECORDING || options->record_first;
}

/* A stray word in an option file looks like a program, and the options after it like arguments. */
static void pass_over_program(const char *name)
{
	if (!program_is_there(name))
		die("'%s' in the --opt-file is neither an option nor a program; remove it, or put "
		    "it "
		    "in quotes with the value before it",
		    name);
}

/* The command line and an option file have one form. The last program that is named counts. */
static void take_words(struct parser *parser, struct options *options, char **words)
{
	bool ended = take_options(parser, options, &words);

	if (!ended && !options->command && (options->command = command_find(*words))) {
		words++;
		ended = take_options(parser, options, &words);
	}
	if (options->command && options->command->bit == FOR_GRAPH && !options->record_first &&
	    *words) {
		options->view.function = *words++;
		if (!ended)
			take_options(parser, options, &words);
	}
	if (*words && options->arguments && *options->arguments &&
	    (!options->command || options_run_program(options)))
		pass_over_program(*options->arguments);
	if (*words || !options->arguments)
		options->arguments = words;
}

/* Returns its text. A script may ask for what it needs to have recorded. */
static const char *take_script(struct parser *parser, struct options *options)
{
	const char *path = options->script_path;
	char *source = user_file_read("script", path), *text, **words;

	array_push(&options->file_memory, source);
	if (!options_run_program(options))
		return source;
	words = script_options_read(path, source, &text);
	array_push(&options->file_memory, text);
	array_push(&options->file_memory, words++);
	take_options(parser, options, &words);
	if (*words)
		die("the script %s has '%s' among its options, which is none", path, *words);
	options->script_path = path;
	return source;
}

static void connect_script(struct options *options, const char *source)
{
	options->view.script = script_create(options->script_path, source, options->view.syntax);
	options->view.script_words = options->arguments;
	if (options->command->bit != FOR_SCRIPT)
		options->record.companion = script_companion(options);
}

void options_parse(struct options *options, int argc, char **argv)
{
	struct parser parser = { 0 };

	*options = (struct options){ 0 };
	prepare(&parser);
	take_words(&parser, options, argv + (argc > 0));
	if (options->log_path)
		message_log_to(options->log_path);
	options->names_command = options->command;
	if (!options->command &&
	    (options_name_target(options) || options->record.kernel.list_events))
		options->command = command_find("live");
	if (options->command && !options->help && !options->usage && !options->version) {
		const char *script = options->script_path ? take_script(&parser, options) : NULL;

		options_check(options);
		options_compile_patterns(options);
		options_connect_layers(options, argv);
		if (script)
			connect_script(options, script);
	}
	array_free(&parser.long_options);
	array_free(&parser.letters);
}

void options_free(struct options *options)
{
	array_for_each(rule, &options->filter.rules)
		pattern_destroy(rule->pattern);
	array_for_each(rule, &options->patch_rules)
		if (!rule->is_implied)
			pattern_destroy(rule->pattern);
	array_free(&options->filter.rules);
	array_free(&options->patch_rules);
	kernel_options_free(&options->record.kernel, &options->record.plan);
	value_options_free(&options->values);
	array_free(&options->typed);
	array_free(&options->patterns);
	array_free(&options->changes);
	array_for_each(memory, &options->file_memory)
		free(*memory);
	array_free(&options->file_memory);
	array_free(&options->session.tids);
}
