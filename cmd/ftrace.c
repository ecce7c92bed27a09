/* ftrace's way of working: the recorder that libweft.so starts, and report --config. */
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/option_file.h"
#include "cmd/options.h"
#include "format/request.h"
#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/base/units.h"
#include "user/capture/procfs.h"
#include "user/output/ftrace/scribe.h"
#include "user/output/ftrace/statistics.h"

#define LOG_FLUSH_NS (40 * NS_PER_MS)

static void read_config(struct ftrace_config *config, const char *what, const char *path)
{
	char *text = user_file_read(what, path);
	char *error = ftrace_config_parse(config, text, strlen(text));

	if (error)
		die("%s, %s", path, error);
	free(text);
}

int run_configured_report(const struct options *options)
{
	const struct view_options *view = &options->view;
	struct options configured = *options;
	struct ftrace_config config;
	int status;

	if (view->fields || view->sort_keys || view->tasks || view->diff.path || view->histogram ||
	    view->leaks || view->average_total || view->average_self || view->format == FORMAT_CSV)
		die("--config chooses the tables and their columns; drop the options that do so "
		    "too");
	read_config(&config, "--config file", options->config_path);
	if (!config.loggers.count)
		die("%s asks for no table; add a line such as logger=tree/auto/%%a%%c%%d",
		    options->config_path);
	configured.view.config = &config;
	configured.view.source_lines |= ftrace_config_shows(&config, SHOWS_SOURCE);
	statistics_prepare_session(&configured.session);
	status = show(&configured, view_statistics);
	ftrace_config_free(&config);
	return status;
}

/* Only functions with hooks are traced, and those of a program that is asked for by name. */
static char **record_words(const struct ftrace_config *config, pid_t program)
{
	static char *const always[] = { "weft",	   "record",	   "--engine=inproc", "--no-event",
					"--force", "--no-libcall", "--no-python" };
	const char *named = getenv(PROGRAM_VARIABLE);
	char *path = must_format("/proc/%d/exe", program), *file = realpath(path, NULL);
	char *called = procfs_line("", "/proc/%d/cmdline", program);
	ARRAY(char *) words = { 0 };

	for (size_t at = 0; at < COUNT_OF(always); at++)
		array_push(&words, always[at]);
	if (ftrace_config_uses(config, FROM_ALLOCATIONS))
		array_push(&words, "--memory");
	if (ftrace_config_shows(config, SHOWS_SOURCE))
		array_push(&words, "--srcline");
	if (named && called && file && !strcmp(basename(named), basename(called)))
		array_push(&words, must_format("-P.@%s", basename(file)));
	array_push(&words, path);
	array_push(&words, NULL);
	free(called);
	free(file);
	return words.items;
}

static int number_in(const char *word)
{
	uint64_t number;

	if (!parse_count(word, &number) || number > INT32_MAX)
		die(PRELOADED_OPTION " is for libweft.so to give; see weft --help");
	return (int)number;
}

/* The program's descriptors are for it alone to keep open. */
static void keep_only(int channel)
{
	fcntl(channel, F_SETFD, FD_CLOEXEC);
	close(STDIN_FILENO);
	for (int fd = STDERR_FILENO + 1; fd < channel; fd++)
		close(fd);
	closefrom(channel + 1);
	fill_closed_streams();
}

static void report_step(int channel)
{
	if (write(channel, "+", 1) != 1)
		exit(1);
}

int run_preloaded(char **words)
{
	struct preloaded recording = { .program = number_in(words[2]),
				       .program_channel = number_in(words[3]) };
	struct ftrace_config config = { .logs = true };
	const char *path = getenv(CONFIG_VARIABLE);
	struct options options;
	char **record;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	report_step(recording.program_channel);
	/* The file may be one of the program's descriptors, as with FTRACE=<(...). */
	if (path && *path && strcasecmp(path, "true") != 0)
		read_config(&config, CONFIG_VARIABLE " file", path);
	keep_only(recording.program_channel);
	report_step(recording.program_channel);

	record = record_words(&config, recording.program);
	options_parse(&options, countargv(record), record);
	options.record.preloaded_library = words[4];
	options.record.plan.farewells = true;
	recording.flush_every_ns = config.logs ? LOG_FLUSH_NS : 0;
	if (preloaded_start(&recording, &options.record))
		scribe_run(&recording, &config);

	/* That stops the drainer. As an orphan, it might become the program's child. */
	closefrom(0);
	wait(NULL);
	_exit(0);
}
