/* weft live: records into a file that has no name, and replays that. */
#include <unistd.h>

#include "cmd/options.h"
#include "user/base/temporary.h"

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
