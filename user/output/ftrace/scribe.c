/* Keeps up with the trace, and lets each process end once all about it has been written. */
#include "user/output/ftrace/scribe.h"

#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/base/sorted.h"
#include "user/capture/farewell.h"
#include "user/output/ftrace/log.h"
#include "user/output/ftrace/statistics.h"
#include "user/output/ftrace/statistics_file.h"
#include "user/output/ftrace/streams.h"

#define PAUSE_MS 20

struct scribe {
	const struct preloaded *recording;
	const struct ftrace_config *config;
	struct session *session;
	struct output log;
	struct streams streams;
	ARRAY(struct farewell) farewells;
	ARRAY(uint32_t) open_tasks; /* their processes have yet to get their statistics */
	uint32_t task_count; /* that have been among those */
	uint64_t generation; /* of the catalog, when it was last looked at */
	sentence_list said;
	unsigned hang_ups;
};

static void say_once(struct scribe *scribe, const sentence_list *notes)
{
	array_for_each(note, notes) {
		bool is_new = true;

		array_for_each(said, &scribe->said)
			is_new &= strcmp(*said, *note) != 0;
		if (!is_new)
			continue;
		say("%s", *note);
		array_push(&scribe->said, must_strdup(*note));
	}
}

static int by_pid(const void *a, const void *b, void *context)
{
	const struct trace_task *tasks = context;
	uint32_t left = tasks[*(const uint32_t *)a].pid, right = tasks[*(const uint32_t *)b].pid;

	return ORDER(left, right);
}

static void finish_process(struct scribe *scribe, const uint32_t *tasks, size_t count)
{
	sentence_list notes = { 0 };
	bool has_events = false;

	for (size_t at = 0; at < count; at++)
		has_events |= scribe->session->catalog->extents[tasks[at]].event_count != 0;
	if (has_events && scribe->config->loggers.count)
		notes = statistics_file_write(scribe->config, scribe->session, tasks, count);
	say_once(scribe, &notes);
	sentences_free(&notes);
}

/* Finishes each process whose threads have all ended by @time_ns. */
static void finish_processes(struct scribe *scribe, uint64_t time_ns)
{
	const struct trace_catalog *catalog = scribe->session->catalog;
	sentence_list notes = recording_notes(scribe->session);
	size_t kept = 0;
	uint32_t *open;

	say_once(scribe, &notes);
	sentences_free(&notes);
	for (; scribe->task_count < catalog->task_count; scribe->task_count++)
		array_push(&scribe->open_tasks, scribe->task_count);
	open = scribe->open_tasks.items;
	if (open)
		qsort_r(open, scribe->open_tasks.count, sizeof(*open), by_pid,
			(void *)catalog->tasks);
	for (size_t first = 0, end = 0; open && first < scribe->open_tasks.count; first = end) {
		uint64_t end_ns = 0;

		for (; end < scribe->open_tasks.count &&
		       catalog->tasks[open[end]].pid == catalog->tasks[open[first]].pid;
		     end++)
			end_ns = MAX(end_ns, catalog->tasks[open[end]].end_ns ?: UINT64_MAX);
		if (end_ns <= time_ns)
			finish_process(scribe, open + first, end - first);
		else
			while (first < end)
				open[kept++] = open[first++];
	}
	if (scribe->open_tasks.count && !kept)
		ftrace_config_report_unmatched(scribe->config, scribe->session);
	scribe->open_tasks.count = kept;
}

static void release_processes(struct scribe *scribe, uint64_t time_ns)
{
	size_t kept = 0;

	array_for_each(farewell, &scribe->farewells) {
		if (farewell->time_ns <= time_ns)
			close(farewell->socket);
		else
			scribe->farewells.items[kept++] = *farewell;
	}
	scribe->farewells.count = kept;
}

static void take_farewells(struct scribe *scribe)
{
	struct farewell farewell;

	while (farewell_receive(scribe->recording->farewells, &farewell))
		array_push(&scribe->farewells, farewell);
}

/* Call when the log has all that is settled. Returns whether to look at the trace again. */
static bool on_idle(void *context)
{
	struct scribe *scribe = context;
	const struct trace_catalog *catalog = scribe->session->catalog;
	struct pollfd news = { .fd = scribe->recording->farewells, .events = POLLIN };

	output_flush(&scribe->log, 0);
	if (scribe->generation != catalog->generation)
		finish_processes(scribe, catalog->settled_ns);
	scribe->generation = catalog->generation;
	release_processes(scribe, catalog->settled_ns);
	streams_let_go(&scribe->streams);

	/* A farewell comes after what it waits for has been written. */
	poll(&news, 1, scribe->farewells.count ? 1 : PAUSE_MS);
	take_farewells(scribe);
	return !(news.revents & POLLHUP) || !scribe->hang_ups++;
}

/* With the program gone, the user would have no way to stop a log that floods the terminal. */
static bool on_tick(void *context, double fraction_done)
{
	struct scribe *scribe = context;

	(void)fraction_done;
	take_farewells(scribe);
	array_for_each(farewell, &scribe->farewells) {
		if (isatty(STDOUT_FILENO) &&
		    poll(&(struct pollfd){ .fd = farewell->socket }, 1, 0) > 0) {
			output_flush(&scribe->log, 0);
			say("the rest of the log is left out, as the program was interrupted");
			return false;
		}
	}
	return true;
}

void scribe_run(const struct preloaded *recording, const struct ftrace_config *config)
{
	struct session_options options = { .follow = true, .never_pauses = true };
	struct scribe scribe = { .recording = recording,
				 .config = config,
				 .streams.program_pidfd = recording->program_pidfd };

	statistics_prepare_session(&options);
	scribe.session = session_open(recording->trace, "the trace", &options);
	if (!scribe.session)
		return;
	output_open(&scribe.log, STDOUT_FILENO, &(struct view_options){ .no_pager = true });
	if (config->logs)
		ftrace_log(scribe.session, &config->rules,
			   (struct timeline_options){
				   .tick = on_tick, .idle = on_idle, .context = &scribe },
			   &scribe.log);
	output_flush(&scribe.log, 0);
	streams_close(STDOUT_FILENO);
	while (config->loggers.count && scribe.session->growing && on_idle(&scribe))
		session_grow(scribe.session);
	scribe.session->growing &= !scribe.hang_ups;
	finish_processes(&scribe, UINT64_MAX);
	output_close(&scribe.log);
}
