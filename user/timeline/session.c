/* Opens a trace for the reading commands, with its range and its filter, and follows its growth. */
#include "user/timeline/session.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "user/base/message.h"
#include "user/timeline/follow.h"
#include "user/timeline/open.h"
#include "user/timeline/session_parts.h"

static const struct {
	int error;
	const char *text;
} open_errors[] = {
	{ ESPIPE, "is not a regular file; save the trace in one first" },
	{ ENODATA, "is empty, so it is not a weft trace" },
	{ EMEDIUMTYPE, "is not a weft trace" },
	{ EPROTONOSUPPORT, "has a newer format version than this weft reads; upgrade weft" },
	{ EBADMSG, "is a weft trace whose header is damaged or truncated" },
};

static void explain_open_error(const char *path, int error)
{
	for (size_t i = 0; i < COUNT_OF(open_errors); i++) {
		if (open_errors[i].error == error) {
			say("%s %s", path, open_errors[i].text);
			return;
		}
	}
	say("cannot read %s: %s", path, strerror(error));
}

/* It knows so many of each already. */
static void teach_filter(struct session *session, uint32_t function_count, uint32_t shape_count)
{
	for (uint32_t i = function_count; session->filter && i < session->catalog->function_count;
	     i++) {
		struct trace_function function = session->catalog->functions[i];

		function.name = session->names[i].symbol;
		filter_add_function(session->filter, &function, session_module_path(session, i));
	}
	for (uint32_t i = shape_count; session->filter && i < session->catalog->shape_count; i++)
		filter_add_shape(session->filter, &session->catalog->shapes[i]);
}

static void create_filter(struct session *session)
{
	if (!session->options->filter)
		return;
	if (trace_sample_period_ns(session->reader) &&
	    (session->options->filter->min_duration_ns ||
	     filter_flags(session->options->filter) & (TRIGGER_TIME | TRIGGER_SLOW)))
		die("-t, time= and --slow need the times of single calls, and %s holds samples",
		    session->path);
	session->filter_options = *session->options->filter;
	session->filter_options.kernel.reading = true;
	session->filter_options.kernel.has_outside = session_info(session, INFO_OUTSIDE);
	if (session->filter_options.kernel.event_full && !session_info(session, INFO_OUTSIDE))
		say("%s has no events outside functions; record with --event-full", session->path);
	session->filter = filter_create(&session->filter_options);
	if (session->filter && session->catalog->switches_stacks)
		filter_expect_coroutines(session->filter);
	teach_filter(session, 0, 0);
}

static uint64_t resolve(const struct session *session, struct time_bound bound, uint64_t open)
{
	if (bound.kind == BOUND_NONE)
		return open;
	return bound.ns + (bound.kind == BOUND_ELAPSED ? session->catalog->first_ns : 0);
}

struct session *session_open(int fd, const char *path, const struct session_options *options)
{
	struct trace_reader *reader;
	struct session *session;

	if (options->follow)
		follow_await_start(fd);
	reader = trace_reader_open_part(fd, options->file_bytes ?: UINT64_MAX);
	if (!strcmp(path, STANDARD_STREAM))
		path = "standard input";
	if (!reader) {
		explain_open_error(path, errno);
		return NULL;
	}
	trace_reader_on_no_memory(reader, die_of_no_memory);
	session = must_calloc(1, sizeof(*session));
	session->options = options;
	session->path = path;
	session->fd = fd;
	session->reader = reader;
	session->catalog = trace_reader_catalog(reader);
	session->growing = options->follow && trace_reader_damage(reader)->unfinished;
	/* Elapsed times count from the first event. */
	while (session->growing && !options->never_pauses &&
	       !(session->catalog->first_ns && session->catalog->settled_ns))
		session->growing = follow_await_more(reader, fd, &session->pause_ns);
	session->start_ns =
		MAX(resolve(session, options->start, 0), session->catalog->window.start_ns);
	session->end_ns =
		MIN(resolve(session, options->end, UINT64_MAX), session->catalog->window.end_ns);
	if (!options->without_names || session->catalog->change_count)
		session_name_functions(session, 0);
	create_filter(session);
	if (session->growing && filter_needs_rehearsal(session->filter))
		die("these filters must see the whole trace first, so they cannot follow it; give "
		    "trace_on, trace_off, finish and --slow to record");
	return session;
}

void session_grow(struct session *session)
{
	const struct trace_catalog *catalog = session->catalog;
	uint32_t function_count = catalog->function_count, shape_count = catalog->shape_count;
	bool had_coroutines = catalog->switches_stacks;

	session->growing =
		follow_await_more(session->reader, session->fd,
				  session->options->never_pauses ? NULL : &session->pause_ns);
	if (session->filter && catalog->switches_stacks && !had_coroutines &&
	    filter_flags(session->options->filter) & TRIGGER_SLOW)
		say("while it follows, --slow can miss a call that is suspended; give it to "
		    "record");
	if (catalog->function_count > function_count) {
		/* The unknown function has moved to the new end. */
		function_count--;
		free(session->names[function_count].text);
		free(session->names[function_count].symbol);
		session_name_functions(session, function_count);
		if (session->filter)
			filter_remove_last_function(session->filter);
	}
	teach_filter(session, function_count, shape_count);
}

void session_close(struct session *session)
{
	session_report_unmatched(session);
	session_report_gaps(session);
	session_free(session);
}

void session_free(struct session *session)
{
	for (uint32_t i = 0; session->names && i < session->catalog->function_count; i++) {
		free(session->names[i].text);
		free(session->names[i].symbol);
	}
	free(session->names);
	filter_destroy(session->filter);
	trace_reader_close(session->reader);
	free(session);
}

uint64_t session_event_count(const struct session *session)
{
	uint64_t events = 0;

	for (uint32_t task = 0; task < session->catalog->task_count; task++)
		events += session->catalog->extents[task].event_count;
	return events;
}

bool session_wants_task(const struct session *session, uint32_t task)
{
	const struct trace_task *tasks = session->catalog->tasks;
	const struct outer_call *focus = session->focus;

	if (session->wanted_tasks && !session->wanted_tasks[task])
		return false;
	if (focus && task != focus->task &&
	    !(focus->was_suspended && tasks[task].pid == tasks[focus->task].pid))
		return false;
	array_for_each(tid, &session->options->tids)
		if (*tid == session->catalog->tasks[task].tid)
			return true;
	return !session->options->tids.count;
}

const char *session_info(const struct session *session, const char *key)
{
	for (size_t i = 0; i < session->catalog->info_count; i++)
		if (!strcmp(session->catalog->infos[i].key, key))
			return session->catalog->infos[i].value;
	return NULL;
}
