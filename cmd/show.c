/* weft replay, report, graph, dump and info: each opens the trace and shows one view of it. */
#include <unistd.h>

#include "cmd/options.h"
#include "user/base/message.h"
#include "user/base/temporary.h"
#include "user/capture/facts.h"
#include "user/output/output.h"
#include "user/timeline/follow.h"
#include "user/timeline/open.h"

static bool has_source_lines(const struct trace_catalog *catalog)
{
	for (uint32_t i = 0; i < catalog->function_count; i++)
		if (*catalog->functions[i].source)
			return true;
	return false;
}

bool show_trace(int fd, const char *path, const struct session_options *selection,
		const struct view_options *options, view_fn *view)
{
	struct session *session = session_open(fd, path, selection);
	struct output output;
	bool shown;

	if (!session)
		return false;
	output_open(&output, STDOUT_FILENO, options);
	shown = view(session, options, &output);
	shown &= output_close(&output);
	if (options->source_lines && !has_source_lines(session->catalog))
		say("%s has no source lines; build with -g, and record with --srcline", path);
	session_close(session);
	return shown;
}

/* A trace of nothing, made here and now. */
static int describe_machine(void)
{
	int fd = open_temporary();
	struct trace_writer *writer = trace_writer_create(fd, &(struct trace_writer_options){ 0 });

	if (writer)
		facts_of_machine(writer);
	if (!writer || trace_writer_finish(writer))
		die("cannot write a temporary file; set TMPDIR to another folder");
	return fd;
}

int show(const struct options *options, view_fn *view)
{
	bool shown;
	int fd;

	if (options->record_first)
		return record_and_show(options, view);
	if (options->session.follow)
		follow_await_file(options->data_path);
	fd = options->view.system ? describe_machine() : open_trace(options->data_path);
	if (fd < 0)
		return 1;
	shown = show_trace(fd, options->data_path, &options->session, &options->view, view);
	close(fd);
	return !shown;
}

int run_replay(const struct options *options)
{
	return show(options, view_replay);
}

int run_report(const struct options *options)
{
	return options->config_path ? run_configured_report(options) : show(options, view_report);
}

int run_graph(const struct options *options)
{
	return show(options, view_graph);
}

int run_dump(const struct options *options)
{
	struct options exporting = *options;

	/* Its csv and html are no forms of the other commands' text. */
	exporting.view.format = FORMAT_NORMAL;
	exporting.view.dump.hex = options->record.verbose;
	return show(&exporting, view_dump);
}

int run_info(const struct options *options)
{
	struct options plain = *options;

	plain.session.filter = NULL;
	plain.session.without_names = !options->view.symbols && !options->session.follow;
	return show(&plain, view_info);
}
