/* Others write to the same folder, so the file appears whole, and takes the place of nothing. */
#include "user/output/ftrace/statistics_file.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "user/base/draft.h"
#include "user/base/message.h"
#include "user/base/temporary.h"
#include "user/output/ftrace/statistics.h"

#define PROGRAM_NAME_LIMIT 128
#define ATTEMPT_LIMIT 1000

sentence_list recording_notes(const struct session *session)
{
	const struct trace_catalog *catalog = session->catalog;
	sentence_list notes = session_gaps(session);

	if (catalog->skip_count)
		array_push(&notes, must_format("some functions could not be traced, such as %s: %s",
					       catalog->skips->name, catalog->skips->reason));
	return notes;
}

static bool publish(const char *draft, uint32_t pid, const char *program)
{
	char date[32], suffix[16] = "";
	time_t now = time(NULL);
	struct tm local;
	int error = EEXIST;

	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	for (int attempt = 1; error == EEXIST && attempt <= ATTEMPT_LIMIT; attempt++) {
		char *path = must_format("%s/%u_%s%s_%.*s.stats", temporary_folder(), pid, date,
					 suffix, PROGRAM_NAME_LIMIT, program);

		error = rename_unless_taken(draft, path) ? errno : 0;
		snprintf(suffix, sizeof(suffix), ".%d", attempt);
		free(path);
	}
	errno = error;
	return !error;
}

static void save(const struct statistics *statistics, const sentence_list *notes, uint32_t pid)
{
	char *draft = must_format("%s/.weft.XXXXXX", temporary_folder());
	char *program = statistics_program(statistics, 0);
	int fd = mkostemp(draft, O_CLOEXEC), error = errno;
	struct output output;

	if (fd >= 0) {
		output_open(&output, fd, &(struct view_options){ .no_pager = true });
		statistics_print(statistics, statistics->config->json, notes, &output);
		output_flush(&output, 0);
		error = output.error ?: publish(draft, pid, program) ? 0 : errno;
		output.error = 0;
		output_close(&output);
		close(fd);
		unlink(draft);
	}
	if (error)
		say("cannot write the statistics of process %u in %s: %s; set TMPDIR to another "
		    "folder",
		    pid, temporary_folder(), strerror(error));
	free(program);
	free(draft);
}

sentence_list statistics_file_write(const struct ftrace_config *config,
				    const struct session *followed, const uint32_t *tasks,
				    size_t count)
{
	struct session_options options = { 0 };
	sentence_list notes = { 0 };
	struct statistics statistics;
	struct session *session;
	bool *is_wanted;

	/* The log has the other session's cursors open. */
	statistics_prepare_session(&options);
	session = session_open(followed->fd, followed->path, &options);
	if (!session)
		return notes;
	session->wanted_tasks = is_wanted = must_calloc(session->catalog->task_count, sizeof(bool));
	for (size_t at = 0; at < count; at++)
		is_wanted[tasks[at]] = true;
	statistics_gather(&statistics, config, session, NULL);

	session->growing = followed->growing; /* so that its lack of an end is no gap */
	notes = recording_notes(session);
	if (statistics.tasks.count)
		save(&statistics, &notes, session->catalog->tasks[*tasks].pid);
	statistics_free(&statistics);
	session_free(session);
	free(is_wanted);
	return notes;
}
