/* weft replay --slowest: the longest calls, each replayed under a line that says when and where. */
#include <inttypes.h>

#include "user/analysis/slowest.h"
#include "user/output/output.h"

#define SHOWN_CALLERS 8

static void print_duration(struct output *output, uint64_t duration_ns)
{
	if (duration_ns)
		output->at = put_bare_duration(output_room(output, PUT_BYTES_LIMIT), duration_ns);
	else
		output_text(output, "0 ns");
}

/* The frames below @call, which a filter may hide, at its last moment. */
static void print_callers(struct session session, const struct outer_call *call,
			  struct output *output)
{
	ARRAY(struct event) frames = { 0 };
	struct timeline *timeline;
	struct timeline_run run;
	size_t depth = 0;

	session.filter = NULL;
	session.focus = NULL;
	session.start_ns = session.end_ns = call->end_ns;
	session.options = &(struct session_options){
		.tids = { &(uint32_t){ session.catalog->tasks[call->task].tid }, 1, 1 }
	};
	timeline = timeline_open(&session, &(struct timeline_options){ .without_values = true });
	while (timeline_next(timeline, &run))
		for (size_t at = 0; run.task == call->task && at < run.count; at++)
			if (run.events[at].kind == EVENT_INHERIT)
				array_push(&frames, run.events[at]);
	timeline_close(timeline);
	while (depth < frames.count && (frames.items[depth].value != call->function ||
					frames.items[depth].time_ns < call->start_ns))
		depth++;
	if (depth && depth < frames.count) {
		output_text(output,
			    depth > SHOWN_CALLERS ? "#    called from ... >" : "#    called from");
		for (size_t at = depth > SHOWN_CALLERS ? depth - SHOWN_CALLERS : 0; at < depth;
		     at++)
			output_format(output, " %s%s", session.names[frames.items[at].value].text,
				      at + 1 < depth ? " >" : "\n");
	}
	array_free(&frames);
}

static void print_heading(const struct session *session, const struct slowest *slowest, size_t rank,
			  struct output *output)
{
	const struct outer_call *call = &slowest->calls.items[rank];
	const struct trace_task *task = &session->catalog->tasks[call->task];
	const uint64_t first_ns = session->catalog->first_ns;
	char stamp[PUT_BYTES_LIMIT + 1];

	output_format(output, "%s# %zu of %" PRIu64 ": %s %s ", rank ? "\n" : "", rank + 1,
		      slowest->call_count, session->names[call->function].text,
		      call->returned ? "took" : "had not returned after");
	print_duration(output, call->end_ns - call->start_ns);
	*put_timestamp(stamp, call->start_ns) = '\0';
	output_format(output, "%s\n#    began at %s",
		      call->was_suspended ? ", with the time that it was suspended" : "",
		      stamp + strspn(stamp, " "));
	if (call->start_ns >= first_ns) {
		output_text(output, " (");
		print_duration(output, call->start_ns - first_ns);
		output_text(output, " into the trace)");
	}
	output_format(output, ", %sin thread %u (", call->was_suspended ? "and ended " : "",
		      task->tid);
	output_untrusted(output, task->name, 0);
	output_format(output, ") of process %u\n", task->pid);
}

bool view_slowest(struct session *session, const struct view_options *options,
		  struct output *output)
{
	const struct analysis_options analysis = { .tick = output_tick, .context = output };
	struct view_options each = *options;
	struct slowest slowest;
	bool shown = true;

	if (!replay_fields_are_valid(options->fields))
		return false;
	slowest_find(&slowest, session, &analysis, options->slowest);
	each.slowest = 0;
	for (size_t rank = 0; rank < slowest.calls.count && shown && !output->error; rank++) {
		struct session one = *session;

		one.focus = &slowest.calls.items[rank];
		one.start_ns = one.focus->start_ns;
		one.end_ns = one.focus->end_ns;
		one.is_slice = true;
		print_heading(session, &slowest, rank, output);
		print_callers(one, one.focus, output);
		shown = view_replay(&one, &each, output);
		each.triggers = NULL; /* the names have their colours now */
	}
	array_free(&slowest.calls);
	return shown;
}
