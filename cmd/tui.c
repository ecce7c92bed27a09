/* weft tui, and the filters that are typed in it. */
#include "user/tui/tui.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/option_file.h"
#include "cmd/options.h"
#include "user/base/message.h"
#include "user/base/temporary.h"

#define BARE_WORD_LETTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:=@~^$*/"

/* Sessions may still use the options that were typed before. */
typedef ARRAY(struct options *) options_list;

static bool lies_in(size_t offset, size_t start, size_t size)
{
	return offset - start < size;
}

static bool is_filter(const struct option_row *row)
{
	return (option_is_pattern(row) && row->commands & FOR_TUI) ||
	       lies_in(row->offset, offsetof(struct options, filter),
		       sizeof(struct filter_options)) ||
	       lies_in(row->offset, offsetof(struct options, session),
		       sizeof(struct session_options)) ||
	       !strcmp(row->name, "no-libcall") || !strcmp(row->name, "match");
}

/* As an option file would have them. */
static char *filters_as_text(const struct options *options)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		die_of_no_memory();
	array_for_each(typed, &options->typed) {
		const char *value = typed->text, *quote = "";

		if (!is_filter(typed->row) || options->record_first)
			continue;
		fputs(ftell(out) ? " " : "", out);
		if (typed->row->letter)
			fprintf(out, "-%c", typed->row->letter);
		else
			fprintf(out, "--%s", typed->row->name);
		if (value && (!*value || value[strspn(value, BARE_WORD_LETTERS)]))
			quote = strchr(value, '\'') ? "\"" : "'";
		if (value)
			fprintf(out, " %s%s%s", quote, value, quote);
	}
	fclose(out);
	return text;
}

static struct options *parse(const char *text)
{
	struct options *options = must_calloc(1, sizeof(*options));
	char *line = must_format("tui %s", text),
	     **words = option_words("line of", "filters", line);

	options_parse(options, countargv(words), words);
	array_push(&options->file_memory, line);
	array_push(&options->file_memory, words);
	array_for_each(typed, &options->typed)
		if (!is_filter(typed->row))
			die("--%s is no filter", typed->row->name);
	return options;
}

/* Parsing ends the process at a slip, so a child tries first. */
static const struct session_options *parse_filters(void *context, const char *text)
{
	options_list *parsed = context;
	int said = open_temporary(), status = 1;
	char reason[512] = "weft: cannot check the filters";
	pid_t child = fork();

	if (!child) {
		message_intercept(NULL);
		dup2(said, STDERR_FILENO);
		parse(text);
		_exit(0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (status && pread(said, reason, sizeof(reason) - 1, 0) >= 0)
		say("%.*s", (int)strcspn(reason + strlen("weft: "), "\n"),
		    reason + strlen("weft: "));
	close(said);
	if (status)
		return NULL;
	array_push(parsed, parse(text));
	return &parsed->items[parsed->count - 1]->session;
}

static bool view_tui(struct session *session, const struct view_options *view,
		     struct output *output)
{
	(void)output;
	return tui_run(session, view, view->tui);
}

int run_tui(const struct options *options)
{
	options_list parsed = { 0 };
	char *filters = filters_as_text(options);
	struct tui_options tui = { options->live_report, filters, parse_filters, &parsed };
	struct options shown = *options;
	int status;

	if (options->view.sort_keys && !options->live_report)
		die("-s (--sort) is for the report; add --report");
	shown.view.tui = &tui;
	status = tui_is_possible() ? show(&shown, view_tui) : 1;
	tui_say_messages();
	array_for_each(each, &parsed) {
		options_free(*each);
		free(*each);
	}
	array_free(&parsed);
	free(filters);
	return status;
}
