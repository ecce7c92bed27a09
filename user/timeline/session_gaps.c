/* Says what a trace lacks, and what was asked of it in vain. */
#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/timeline/changes.h"
#include "user/timeline/session_parts.h"

void session_report_unmatched(const struct session *session)
{
	const struct trace_catalog *catalog = session->catalog;
	const struct session_options *options = session->options;
	bool in_range = false, has_events = false;
	uint64_t last_ns = catalog->first_ns;

	if (session->filter)
		filter_report_unmatched(options->filter, session->filter);
	array_for_each(tid, &options->tids) {
		uint32_t task = 0;

		while (task < catalog->task_count && catalog->tasks[task].tid != *tid)
			task++;
		if (task == catalog->task_count)
			say("--tid %u matches no thread; weft info --task lists them", *tid);
	}
	for (uint32_t task = 0; task < catalog->task_count; task++) {
		const struct trace_extent *extent = &catalog->extents[task];

		last_ns = MAX(last_ns, extent->last_ns);
		has_events |= extent->chunk_count != 0;
		in_range |= extent->chunk_count && extent->first_ns <= session->end_ns &&
			    extent->last_ns >= session->start_ns;
	}
	if (!has_events || in_range || !(options->start.kind || options->end.kind))
		return;
	if (options->start.kind == BOUND_TIMESTAMP || options->end.kind == BOUND_TIMESTAMP)
		say("no event lies in the range of -r; elapsed times need a unit, as in 1ms~2ms");
	else
		say("no event lies in the range of -r; the trace lasts %.3f ms",
		    (double)(last_ns - catalog->first_ns) / NS_PER_MS);
}

static void list_damage(const struct session *session, sentence_list *gaps)
{
	const struct trace_damage *damage = trace_reader_damage(session->reader);
	const char *names = damage->catalog_damaged ? ", and some names are missing" : "";
	const char *bounds = session->unseen_returns ? ", some times are upper bounds" : "";
	const char *end = damage->unfinished ? "; it is also unfinished or truncated" : "";

	if (damage->missing_events)
		add_sentence(gaps, "%s is damaged: %" PRIu64 " events are missing%s%s%s",
			     session->path, damage->missing_events, bounds, names, end);
	else if (damage->unreadable_bytes)
		add_sentence(gaps, "%s is damaged: %" PRIu64 " bytes cannot be read%s%s",
			     session->path, damage->unreadable_bytes, names, end);
	else if (damage->catalog_damaged)
		add_sentence(gaps, "%s is damaged: some names are missing%s", session->path, end);
	else if (damage->unfinished && !session->growing)
		add_sentence(gaps, "%s is unfinished or truncated: its last calls may be missing",
			     session->path);
	if (damage->stopped_early)
		add_sentence(gaps, "%s stops early: its recorder ran out of room", session->path);
}

static void list_gaps(const struct session *session, sentence_list *gaps)
{
	uint64_t damaged_events = trace_reader_damage(session->reader)->missing_events;

	for (size_t i = 0; i < session->catalog->gap_count; i++)
		add_sentence(gaps, "%s", session->catalog->gaps[i]);
	changes_explain(session, gaps);
	list_damage(session, gaps);
	if (session->lost_events > damaged_events)
		add_sentence(
			gaps,
			"%" PRIu64
			" events were lost between those read, so counts and times are incomplete",
			session->lost_events);
	if (session->unseen_returns && !damaged_events)
		add_sentence(gaps,
			     "some times are upper bounds: the return of %" PRIu64
			     " of the calls was not seen, and later calls may be shown inside them",
			     session->unseen_returns);
}

sentence_list session_gaps(const struct session *session)
{
	sentence_list gaps = { 0 };

	list_gaps(session, &gaps);
	return gaps;
}

void sentences_free(sentence_list *sentences)
{
	array_for_each(sentence, sentences)
		free(*sentence);
	array_free(sentences);
}

void session_report_gaps(const struct session *session)
{
	sentence_list gaps = session_gaps(session);

	array_for_each(gap, &gaps)
		say("%s", *gap);
	sentences_free(&gaps);
}
