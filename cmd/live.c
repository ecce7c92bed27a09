/* weft live: records into a file that has no name, and replays that. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cmd/options.h"
#include "user/base/message.h"

static int open_temporary(void)
{
	const char *folder = getenv("TMPDIR");
	char *path;
	int fd;

	if (!folder || !*folder)
		folder = P_tmpdir;
	path = must_format("%s/weft.XXXXXX", folder);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		die("cannot create a temporary trace in %s: %s; set TMPDIR to another folder",
		    folder, strerror(errno));
	unlink(path);
	free(path);
	return fd;
}

int run_live(const struct options *options)
{
	struct record_options record = options->record;
	struct record_result result;
	bool shown;
	int fd;

	if (!replay_fields_are_valid(options->view.fields))
		return 1;
	fd = open_temporary();
	record.replayed = true;
	result = record_to_file(&record, fd);
	shown = !result.recorded ||
		show_trace(fd, "the trace", &options->session, &options->view, view_replay);
	close(fd);
	return result.exit_status ? record_exit_status(result) : !shown;
}
