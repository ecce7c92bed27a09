/* weft replay, report, graph and info: each opens the trace and shows one view of it. */
#include <unistd.h>

#include "cmd/options.h"
#include "user/output/output.h"
#include "user/timeline/open.h"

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
	session_close(session);
	return shown;
}

static int show(const struct options *options, view_fn *view)
{
	int fd = open_trace(options->data_path);
	bool shown;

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
	return show(options, view_report);
}

int run_graph(const struct options *options)
{
	return show(options, view_graph);
}

int run_info(const struct options *options)
{
	return show(options, view_info);
}
