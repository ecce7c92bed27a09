/*
 * Completes a command line for a shell, by the tables of commands and options.
 *
 * The first line says what to offer: "words", "files", "folders", "programs", or "arguments N" for
 * those of the program that is word N. For bash, each further line is what may be added at the
 * cursor, quoted. For zsh, the second is the start of the word that is to stay, and each further
 * one is a candidate, a tab and its description.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/options.h"
#include "cmd/shell_line.h"
#include "user/base/message.h"
#include "user/capture/procfs.h"
#include "user/output/columns.h"
#include "user/output/replay_fields.h"
#include "user/timeline/open.h"

struct completion {
	bool for_bash;
	struct shell_line line;
	const char *stem; /* the end of the cursor's word, which candidates must start with */

	/* What the other words say. */
	const struct command *command; /* or NULL */
	const struct option_row *awaited; /* the option whose value the cursor's word is; or NULL */
	const char *data_path;
	size_t program; /* the number of its word, or 0 */
	bool options_ended, record_first, tasks;
};

static void begin(const struct completion *completion, const char *kind)
{
	const char *word = completion->line.words.items[completion->line.current];

	puts(kind);
	if (!completion->for_bash)
		printf("%.*s\n", (int)(completion->stem - word), word);
}

/* Neither may hold a control character. */
static void offer(const struct completion *completion, const char *word, const char *description)
{
	size_t typed = strlen(completion->stem);

	if (!*word || strncmp(word, completion->stem, typed) != 0)
		return;
	if (completion->for_bash)
		shell_line_put_addition(&completion->line, word + typed, stdout);
	else
		printf("%s\t%s", word, description);
	putchar('\n');
}

static void start_after_last(struct completion *completion, const char *separators)
{
	for (const char *at = completion->stem; *at; at++)
		if (strchr(separators, *at))
			completion->stem = at + 1;
}

static bool is_command(const struct completion *completion, unsigned bits)
{
	return (completion->command ? completion->command->bit : FOR_LIVE) & bits;
}

/* A placeholder is in capitals: of "depth=N" only "depth=" is offered, and of "N%" nothing. */
static void offer_list(const struct completion *completion, const char *list)
{
	char *copy = must_strdup(list), *rest = copy;

	begin(completion, "words");
	while (rest) {
		char *word = strsep(&rest, "|, []");

		word += *word == '=';
		word[strcspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] = '\0';
		if (strcmp(word, "or") != 0)
			offer(completion, word, "");
	}
	free(copy);
}

/* A pipe would block, and a folder of uftrace's takes too long. */
static void offer_from_trace(const struct completion *completion,
			     void (*offer_all)(const struct completion *, const struct session *))
{
	const struct session_options all = { 0 };
	const char *typed = completion->data_path,
		   *home = strncmp(typed, "~/", 2) ? NULL : getenv("HOME");
	char *path = must_format("%s%s", home ?: "", typed + (home != NULL));
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct session *session = NULL;
	struct stat about;

	begin(completion, "words");
	free(path);
	unsetenv("DEBUGINFOD_URLS");
	if (fd < 0)
		return;
	if (!fstat(fd, &about) && S_ISREG(about.st_mode))
		session = session_open(fd, completion->data_path, &all);
	if (session) {
		offer_all(completion, session);
		session_close(session);
	}
	close(fd);
}

static void offer_names(const struct completion *completion, const struct session *session)
{
	/* The last stands for names that are missing. */
	for (uint32_t at = 0; at + 1 < session->catalog->function_count; at++)
		if (session->names[at].first == at)
			offer(completion, session->names[at].text, "");
}

static void offer_tids(const struct completion *completion, const struct session *session)
{
	for (uint32_t at = 0; at < session->catalog->task_count; at++) {
		char *tid = must_format("%u", session->catalog->tasks[at].tid);

		offer(completion, tid, "");
		free(tid);
	}
}

typedef void value_fn(struct completion *completion, const struct option_row *row);

static void offer_functions(struct completion *completion, const struct option_row *row)
{
	start_after_last(completion, ";");
	if (row && strstr(row->value_name, "@ACTION") && strchr(completion->stem, '@')) {
		start_after_last(completion, "@,");
		offer_list(completion, row->help);
	} else {
		offer_from_trace(completion, offer_names);
	}
}

static void offer_threads(struct completion *completion, const struct option_row *row)
{
	(void)row;
	start_after_last(completion, ",");
	offer_from_trace(completion, offer_tids);
}

static void offer_processes(struct completion *completion, const struct option_row *row)
{
	pid_list processes = { 0 };

	(void)row;
	begin(completion, "words");
	procfs_list_processes(&processes);
	array_for_each(pid, &processes) {
		char *name = procfs_line("", "/proc/%d/comm", *pid),
		     *word = must_format("%d", *pid);
		char *safe = name ? printable(name) : NULL;

		if (safe)
			offer(completion, word, safe);
		free(safe);
		free(word);
		free(name);
	}
	array_free(&processes);
}

static void offer_fields(struct completion *completion, const struct option_row *row)
{
	bool sorts = row->letter == 's';
	bool is_graph =
		is_command(completion, FOR_GRAPH) || (is_command(completion, FOR_TUI) && !sorts);
	field_name_fn *name = sorts ? column_key_name : column_name;
	struct columns columns = { .kind = is_graph ? TABLE_GRAPH : TABLE_REPORT };
	const char *whole = completion->stem;

	if (completion->tasks)
		columns.kind = is_graph ? TABLE_TASK_GRAPH : TABLE_TASK_REPORT;
	if (!sorts && is_command(completion, FOR_LISTING))
		name = replay_field_name;
	start_after_last(completion, "+,");
	offer_list(completion, !sorts && completion->stem == whole ? "all none" : "");
	for (size_t at = 0; name(&columns, at); at++)
		offer(completion, name(&columns, at), "");
}

static void offer_policies(struct completion *completion, const struct option_row *row)
{
	start_after_last(completion, ",");
	offer_list(completion, row->help);
}

/* By how the option table's name for the value starts. */
static const struct value_kind {
	const char *name;
	value_fn *offer;
	const char *left_to_shell;
} value_kinds[] = {
	{ "FUNC", offer_functions, NULL }, { "TID", offer_threads, NULL },
	{ "PID", offer_processes, NULL },  { "FIELD", offer_fields, NULL },
	{ "KEY", offer_fields, NULL },	   { "POLICY", offer_policies, NULL },
	{ "FILE", NULL, "files" },	   { "DIR", NULL, "folders" },
	{ "COMMAND", NULL, "programs" },
};

static void offer_values(struct completion *completion, const struct option_row *row)
{
	const char *name = row->value_name ?: "";

	if (option_names_export(row, completion->command)) {
		char *formats = dump_format_names();

		offer_list(completion, formats);
		free(formats);
		return;
	}
	for (const struct value_kind *kind = value_kinds;
	     kind < value_kinds + COUNT_OF(value_kinds); kind++) {
		if (strncmp(name, kind->name, strlen(kind->name)) != 0)
			continue;
		if (kind->offer)
			kind->offer(completion, row);
		else
			begin(completion, kind->left_to_shell);
		return;
	}
	offer_list(completion, strpbrk(name, "|,") || *name == '[' ? name : "");
}

static void offer_options(const struct completion *completion)
{
	begin(completion, "words");
	for (const struct option_row *row = option_table; row->name; row++) {
		const char letter[] = { '-', row->letter, '\0' };
		char *name;

		if (!option_is_listed(row, completion->command) &&
		    !(completion->record_first && option_is_listed(row, command_find("record"))))
			continue;
		name = must_format("--%s%s", row->name, option_needs_value(row) ? "=" : "");
		offer(completion, name, row->help);
		if (row->letter)
			offer(completion, letter, row->help);
		free(name);
	}
}

/* The last option in @word, or NULL. @value is what follows it there, or NULL. */
static const struct option_row *read_option(const char *word, const char **value)
{
	const struct option_row *row = NULL;

	*value = NULL;
	if (word[1] == '-') {
		size_t length = strcspn(word += 2, "=");

		if (word[length])
			*value = word + length + 1;
		for (const struct option_row *each = option_table; each->name; each++)
			if (!strncmp(each->name, word, length) && (!row || !each->name[length]))
				row = each;
		return row;
	}
	while (*++word && !(row && row->value_name))
		row = option_find_letter(*word);
	if (*word)
		*value = word;
	return row;
}

static bool takes_program(const struct completion *completion)
{
	return is_command(completion, FOR_RECORDING) || completion->record_first;
}

static void read_words(struct completion *completion)
{
	const struct shell_line *line = &completion->line;

	for (size_t at = 1; at < line->words.count && !completion->program; at++) {
		const char *word = line->words.items[at], *value;
		const struct option_row *row;

		if (at == line->current)
			continue;
		if (!strcmp(word, "--")) {
			completion->options_ended |= at < line->current;
		} else if (*word == '-' && !completion->options_ended) {
			row = read_option(word, &value);
			if (!row)
				continue;
			if (!value && option_needs_value(row) && ++at < line->words.count)
				value = line->words.items[at];
			if (at == line->current)
				completion->awaited = row;
			if (row->letter == 'd' && value)
				completion->data_path = value;
			completion->record_first |= !strcmp(row->name, "record");
			completion->tasks |= !strcmp(row->name, "task");
		} else if (!completion->command && !completion->options_ended &&
			   command_find(word)) {
			completion->command = command_find(word);
		} else if (takes_program(completion)) {
			completion->program = at;
		}
	}
}

static bool starts_a_command(const char *stem)
{
	for (const struct command *command = command_table; command->name; command++)
		if (!strncmp(command->name, stem, strlen(stem)))
			return true;
	return false;
}

static void offer_operands(struct completion *completion)
{
	if (!completion->command && !completion->options_ended &&
	    starts_a_command(completion->stem)) {
		begin(completion, "words");
		for (const struct command *command = command_table; command->name; command++)
			offer(completion, command->name, command->summary);
	} else if (takes_program(completion)) {
		begin(completion, "programs");
	} else if (is_command(completion, FOR_GRAPH)) {
		offer_functions(completion, NULL);
	} else if (is_command(completion, FOR_CONVERT | FOR_SCRIPT)) {
		begin(completion, "files");
	} else {
		offer_options(completion);
	}
}

int complete(const char *shell, const char *before, const char *after)
{
	struct completion completion = { .for_bash = !strcmp(shell, "bash"),
					 .line = shell_line_split(before, after),
					 .data_path = USUAL_TRACE };
	const struct option_row *row;
	const char *value;

	completion.stem = completion.line.words.items[completion.line.current];
	read_words(&completion);
	if (completion.program && completion.program < completion.line.current) {
		printf("arguments %zu\n", completion.program);
	} else if (completion.awaited) {
		offer_values(&completion, completion.awaited);
	} else if (*completion.stem != '-' || completion.options_ended) {
		offer_operands(&completion);
	} else if ((row = read_option(completion.stem, &value)) && value) {
		completion.stem = value;
		offer_values(&completion, row);
	} else {
		offer_options(&completion);
	}
	shell_line_free(&completion.line);
	return 0;
}
