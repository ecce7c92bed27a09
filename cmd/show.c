/* weft replay, report, graph and info: each opens the trace and shows one view of it. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cmd/options.h"
#include "user/base/message.h"
#include "user/output/output.h"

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
	/* Opening a FIFO must not wait for its writer. */
	int fd = open(options->data_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool shown;

	if (fd < 0) {
		say("cannot open %s: %s%s", options->data_path, strerror(errno),
		    errno == ENOENT ? "; make a trace with weft record, or name one with -d" : "");
		return 1;
	}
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
