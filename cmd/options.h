/* The command line, parsed. */
#pragma once

#include <stdio.h>

#include "user/capture/control/client.h"
#include "user/capture/record.h"
#include "user/output/view.h"

enum command_bit {
	FOR_RECORD = 1 << 0,
	FOR_LIVE = 1 << 1,
	FOR_REPLAY = 1 << 2,
	FOR_REPORT = 1 << 3,
	FOR_GRAPH = 1 << 4,
	FOR_INFO = 1 << 5,
	FOR_CONVERT = 1 << 6,
	FOR_RECV = 1 << 7,
	FOR_DUMP = 1 << 8,
	FOR_SCRIPT = 1 << 9,
	FOR_TUI = 1 << 10,
	FOR_DOCTOR = 1 << 11,

	FOR_RECORDING = FOR_RECORD | FOR_LIVE,
	FOR_LISTING = FOR_LIVE | FOR_REPLAY,
	FOR_ANALYSIS = FOR_LISTING | FOR_REPORT | FOR_GRAPH | FOR_DUMP | FOR_SCRIPT | FOR_TUI,
	FOR_ALL = FOR_RECORD | FOR_ANALYSIS | FOR_INFO,
	FOR_ANY = FOR_ALL | FOR_RECV | FOR_CONVERT | FOR_DOCTOR,
};

/* Patterns are compiled last, since --match may follow them. */
struct typed_pattern {
	char letter;
	const char *text;
};

struct typed_option {
	const struct option_row *row;
	const char *text; /* or NULL */
};

struct options {
	const struct command *command;
	bool names_command; /* else it is the default */
	char **arguments; /* what is left beside the options; ends with NULL */
	const char *data_path;
	ARRAY(struct typed_option) typed;
	ARRAY(struct typed_pattern) patterns;
	ARRAY(struct patch_rule) patch_rules;
	struct filter_options filter;
	struct value_options values;
	struct record_options record;
	struct session_options session;
	struct view_options view;
	const char *option_file; /* until it has been read */
	ARRAY(void *) file_memory; /* what the words of such files lie in */
	const char *script_path;
	const char *config_path;
	const char *log_path;
	const char *format_name; /* as typed */
	uint32_t max_stack;
	bool has_budget_option;
	typed_change_list changes; /* the options that a running recording can take */
	bool needs_own_recording; /* there are others too */
	bool record_first; /* --record */
	bool live_report;
	bool no_python;
	bool nop;
	bool help;
	bool usage;
	bool version;
};

struct command {
	const char *name;
	enum command_bit bit;
	int (*run)(const struct options *options);
	const char *arguments;
	const char *summary;
};

struct option_row {
	const char *name;
	char letter;
	const char *value_name; /* NULL if it takes none; "[=NAME]" if it may */
	unsigned commands;
	/* Stores @text in the member at @offset. Returns NULL, or what it expected instead. */
	const char *(*set)(void *member, const struct option_row *row, const char *text);
	size_t offset;
	const char *help; /* NULL keeps it out of the help */
};

/* Both end with a row that has no name. */
extern const struct option_row option_table[];
extern const struct command command_table[];

bool option_is_pattern(const struct option_row *row);

/* Ends the process with a message if the command line is wrong. */
void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);

/* These return NULL if there is none. */
const struct command *command_find(const char *name);
const struct option_row *option_find_letter(int letter);

/* Whether the help of @command, or that of all if it is NULL, lists the option. */
bool option_is_listed(const struct option_row *row, const struct command *command);

/* Whether it is dump's --format, whose values are not those in the table. */
bool option_names_export(const struct option_row *row, const struct command *command);
bool option_needs_value(const struct option_row *row);

/* Each is for one command, or for all if that is NULL. */
void print_commands(FILE *file);
void print_usage(FILE *file, const struct command *command);
bool show_manual(const struct command *command, const struct view_options *view);
void print_manual_source(FILE *file, const struct command *command);

void print_version(void);

int run_record(const struct options *options);
int run_live(const struct options *options);
int run_replay(const struct options *options);
int run_report(const struct options *options);
int run_graph(const struct options *options);
int run_dump(const struct options *options);
int run_script(const struct options *options);
int run_tui(const struct options *options);
int run_info(const struct options *options);
int run_recv(const struct options *options);
int run_convert(const struct options *options);
int run_doctor(const struct options *options);

/* For the scripts in completions/. @shell is "bash" or "zsh"; the cursor is between the others. */
int complete(const char *shell, const char *before, const char *after);

/* ftrace's way of working: report --config, and the command line that libweft.so gives. */
#define PRELOADED_WORDS 5
int run_configured_report(const struct options *options);
int run_preloaded(char **words);

/* Runs the script beside a recording. */
struct companion script_companion(const struct options *options);

/* Opens the trace, or records it first, and shows a view of it. Returns the status to exit with. */
int show(const struct options *options, view_fn *view);

/* Live control. The second returns false if weft is to record instead. */
void control_note_option(struct options *options, const struct option_row *row, const char *text);
bool control_instead(const struct options *options, int *status);

/* Shows a view of the trace in @fd. Returns whether all went well. */
bool show_trace(int fd, const char *path, const struct session_options *selection,
		const struct view_options *options, view_fn *view);

/* Records the program, and shows a view of its trace. Returns the status to exit with. */
int record_and_show(const struct options *options, view_fn *view);
