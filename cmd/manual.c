/* Puts a manual together in scdoc's markup: the prose of man/, and what the tables know. */
#include <string.h>
#include <unistd.h>

#include "cmd/options.h"
#include "user/base/embed.h"
#include "user/base/message.h"
#include "user/output/markup.h"

EMBED(manual_texts, "manuals.txt");

#define NEXT_TEXT "\n==> "

static void put_escaped(FILE *file, const char *text)
{
	if (strchr("-.#;|[]:", *text) && *text)
		fputc('\\', file); /* at the start of a line, these are markup */
	for (; *text; text++)
		fprintf(file, "%s%c", strchr("\\*_", *text) ? "\\" : "", *text);
}

static void put_prose(FILE *file, const char *name)
{
	char *title = must_format("==> man/%s.scd <==\n", name);
	const char *text = strstr(manual_texts, title), *end;

	if (!text)
		die("there is no manual for %s; see weft %s -h", name, name);
	text += strlen(title);
	end = strstr(text, NEXT_TEXT) ?: text + strlen(text);
	fprintf(file, "\n%.*s", (int)(end - text), text);
	free(title);
}

static void put_dump_formats(FILE *file)
{
	char *names = dump_format_names();

	fputs("\n*--format*=FORMAT\n\tone of ", file);
	for (char *rest = names; rest;) {
		fprintf(file, "*%s*", strsep(&rest, "|"));
		fputs(rest ? ", " : "\n", file);
	}
	free(names);
}

static void put_option(FILE *file, const struct option_row *row)
{
	fputc('\n', file);
	if (row->letter)
		fprintf(file, "*-%c*, ", row->letter);
	fprintf(file, "*--%s*%s", row->name, option_needs_value(row) ? "=" : "");
	if (row->value_name)
		put_escaped(file, row->value_name);
	fputs("\n\t", file);
	put_escaped(file, row->help);
	fputc('\n', file);
}

static void put_head(FILE *file, const struct command *command)
{
	if (command) {
		fprintf(file, "# NAME\n\nweft-%s - %s\n\n# SYNOPSIS\n\n*weft %s* [OPTION...] %s\n",
			command->name, command->summary, command->name, command->arguments);
		return;
	}
	fputs("# NAME\n\nweft - Trace the function calls of a program\n\n# SYNOPSIS\n\n"
	      "*weft* [COMMAND] [OPTION...] [PROGRAM [ARGUMENT...]]\n\n# COMMANDS\n",
	      file);
	for (command = command_table; command->name; command++)
		fprintf(file, "\n*%s* %s\n\t%s\n", command->name, command->arguments,
			command->summary);
}

static void put_manual(FILE *file, const struct command *command)
{
	put_head(file, command);
	put_prose(file, command ? command->name : "weft");
	fputs("\n# OPTIONS\n", file);
	for (const struct option_row *row = option_table; row->name; row++)
		if (option_names_export(row, command))
			put_dump_formats(file);
		else if (option_is_listed(row, command))
			put_option(file, row);
	fprintf(file, "\n# SEE ALSO\n\n%s", command ? "*weft*(1)" : "*uftrace*(1)");
	for (const struct command *other = command_table; other->name; other++)
		if (other != command)
			fprintf(file, ",\n*weft-%s*(1)", other->name);
	fputc('\n', file);
}

void print_manual_source(FILE *file, const struct command *command)
{
	fprintf(file, "weft%s%s(1) \"weft " WEFT_VERSION "\"\n\n", command ? "-" : "",
		command ? command->name : "");
	put_manual(file, command);
}

bool show_manual(const struct command *command, const struct view_options *view)
{
	char *source = NULL;
	size_t size;
	FILE *file = open_memstream(&source, &size);
	struct output output;

	if (!file)
		die_of_no_memory();
	put_manual(file, command);
	fclose(file);
	output_open(&output, STDOUT_FILENO,
		    &(struct view_options){ .color = view->color, .no_pager = view->no_pager });
	markup_print(&output, source);
	free(source);
	return output_close(&output);
}
