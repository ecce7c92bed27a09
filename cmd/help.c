/* Prints the short help, from the tables of commands and options; and the version. */
#include <string.h>

#include "cmd/options.h"
#include "user/base/features.h"

#define HELP_COLUMN 32

static void print_option(FILE *file, const struct option_row *row, const struct command *command)
{
	int width = row->letter ? fprintf(file, "  -%c, ", row->letter) : fprintf(file, "      ");
	char *formats = option_names_export(row, command) ? dump_format_names() : NULL;
	const char *value_name = formats ? "FORMAT" : row->value_name;

	width += fprintf(file, "--%s", row->name);
	if (value_name)
		width += fprintf(file, "%s%s", *value_name == '[' ? "" : "=", value_name);
	if (width > HELP_COLUMN) {
		fputc('\n', file);
		width = 0;
	}
	fprintf(file, "%*s %s\n", HELP_COLUMN - width, "", formats ?: row->help);
	free(formats);
}

void print_commands(FILE *file)
{
	fputs("usage: weft [COMMAND] [OPTION...] [PROGRAM [ARGUMENT...]]\n\n"
	      "Traces the function calls of a program.\n\nCommands:\n",
	      file);
	for (const struct command *command = command_table; command->name; command++)
		fprintf(file, "  %-8s %s\n", command->name, command->summary);
}

bool option_is_listed(const struct option_row *row, const struct command *command)
{
	return row->help && (!command || row->commands & command->bit);
}

bool option_names_export(const struct option_row *row, const struct command *command)
{
	return command && command->bit == FOR_DUMP && !strcmp(row->name, "format");
}

void print_version(void)
{
	fputs("weft " WEFT_VERSION "\nfeatures:", stdout);
	for (const struct feature *feature = feature_table; feature->name; feature++)
		printf(" %c%s", feature->is_built ? '+' : '-', feature->name);
	putchar('\n');
}

void print_usage(FILE *file, const struct command *command)
{
	if (command)
		fprintf(file, "usage: weft %s [OPTION...]%s%s\n\n%s.\n", command->name,
			*command->arguments ? " " : "", command->arguments, command->summary);
	else
		print_commands(file);
	fputs("\nOptions:\n", file);
	for (const struct option_row *row = option_table; row->name; row++)
		if (option_is_listed(row, command))
			print_option(file, row, command);
}
