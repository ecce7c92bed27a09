/* weft's entry point, and the table of commands. */
#include <string.h>

#include "cmd/options.h"
#include "format/request.h"
#include "user/base/message.h"
#include "user/capture/kernel/event_source.h"
#include "user/capture/launch.h"
#include "user/capture/program.h"

const struct command command_table[] = {
	{ "live", FOR_LIVE, run_live, "PROGRAM [ARGUMENT...]",
	  "Run a program, then show its calls (the default)" },
	{ "record", FOR_RECORD, run_record, "PROGRAM [ARGUMENT...]",
	  "Run a program and save its calls in a trace" },
	{ "replay", FOR_REPLAY, run_replay, "", "Show each call of a trace, nested and timed" },
	{ "report", FOR_REPORT, run_report, "", "Show the totals of each function" },
	{ "graph", FOR_GRAPH, run_graph, "[FUNC]",
	  "Show the call tree, or that of one function with its callers" },
	{ "tui", FOR_TUI, run_tui, "", "Move about in the graph, the report and the calls" },
	{ "dump", FOR_DUMP, run_dump, "",
	  "Show the raw events of a trace, or export it for another tool" },
	{ "script", FOR_SCRIPT, run_script, "-S FILE [WORD...]",
	  "Give each call of a trace to a Python or Lua script" },
	{ "info", FOR_INFO, run_info, "", "Show how and where a trace was recorded" },
	{ "recv", FOR_RECV, run_recv, "", "Take the traces that weft record --host sends" },
	{ "convert", FOR_CONVERT, run_convert, "[FOLDER [FILE]]",
	  "Turn a folder of uftrace's into a trace (default: uftrace.data weft.data)" },
	{ "doctor", FOR_DOCTOR, run_doctor, "",
	  "Say what this machine allows, and how to get the rest" },
	{ 0 },
};

/* A plain word that names no file is more likely a misspelt command than a missing program. */
static bool is_stray_word(const struct options *options)
{
	const char *word = *options->arguments;

	return !options->names_command && word && !strpbrk(word, "./") && !program_is_there(word);
}

int main(int argc, char **argv)
{
	struct options options;
	int status = 0;

	/* These two are for the shells and for make. */
	if (argc == 5 && !strcmp(argv[1], "--complete"))
		return complete(argv[2], argv[3], argv[4]);
	if (argc == 3 && !strcmp(argv[1], "--manual-source")) {
		print_manual_source(stdout, command_find(argv[2]));
		return fflush(stdout) != 0;
	}
	if (argc == PRELOADED_WORDS && !strcmp(argv[1], PRELOADED_OPTION))
		return run_preloaded(argv);
	options_parse(&options, argc, argv);
	if (options.version) {
		print_version();
	} else if (options.help) {
		status = !show_manual(options.command, &options.view);
	} else if (options.usage) {
		print_usage(stdout, options.command);
	} else if (options.record.kernel.list_events) {
		event_source_list(&options.record);
	} else if (is_stray_word(&options)) {
		say("'%s' is neither a command nor a program; see weft --help", *options.arguments);
		status = STATUS_NOT_FOUND;
	} else if (options.command) {
		status = options.command->run(&options);
	} else {
		print_commands(stderr);
		fputs("\nName a program or a command. weft -h lists the options, and weft --help "
		      "is the "
		      "manual.\n",
		      stderr);
		status = 1;
	}
	options_free(&options);
	return status;
}
