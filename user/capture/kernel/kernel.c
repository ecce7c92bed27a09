/* Chooses and starts the kernel's sources of events. */
#include "user/capture/kernel/kernel.h"

#include <string.h>

#include "bpf/kernel_records.h"
#include "user/base/message.h"
#include "user/capture/kernel/event_source.h"
#include "user/capture/kernel/perf.h"
#include "user/capture/kernel/task_source.h"
#include "user/capture/kernel/visit_source.h"

/* Hiding what lies outside the program's functions slows a reader, so a plain trace has none. */
static bool records_outside(const struct kernel_options *options,
			    const struct kernel_filter *filter)
{
	return options->depth || options->has_events || filter->event_full;
}

bool kernel_options_add_event(struct kernel_options *options, struct plan_options *plan,
			      const char *text, enum pattern_syntax syntax)
{
	const char *at = strchrnul(text, '@'), *place = *at ? at + 1 : "user";
	bool anywhere = !strcmp(place, "user");
	char *spelled = must_format("%.*s%s%s", (int)(at - text), text, anywhere ? "" : "@",
				    anywhere ? "" : basename(place));
	struct pattern *pattern = pattern_create("-E", spelled, syntax);

	free(spelled);
	if (!strcmp(place, KERNEL_MODULE))
		array_push(&options->tracepoints, pattern);
	else
		array_push(&plan->probes, pattern);
	if (strchr(place, '/'))
		array_push(&options->probe_files, must_strdup(place));
	options->has_events = true;
	return pattern;
}

void kernel_options_free(struct kernel_options *options, struct plan_options *plan)
{
	array_for_each(rule, &options->rules)
		pattern_destroy(rule->pattern);
	array_for_each(pattern, &options->tracepoints)
		pattern_destroy(*pattern);
	array_for_each(pattern, &plan->probes)
		pattern_destroy(*pattern);
	array_for_each(path, &options->probe_files)
		free(*path);
	array_free(&options->rules);
	array_free(&options->tracepoints);
	array_free(&plan->probes);
	array_free(&options->probe_files);
}

bool kernel_options_settle(struct kernel_options *options, struct kernel_filter *filter,
			   bool shown_at_once)
{
	if (!options->depth)
		options->depth = options->visits || filter->kernel_only || filter->kernel_full;
	filter->has_outside = shown_at_once && records_outside(options, filter);
	if (options->depth > KERNEL_DEPTH_LIMIT)
		say("-K goes no deeper than %d", KERNEL_DEPTH_LIMIT);
	else if (options->rules.count && options->depth < 2)
		say("-P and -U with @kernel need a -K of 2 or more");
	else if (options->wakers && (filter->no_sched || filter->no_event))
		say("--wakers needs the scheduling events that --no-sched and --no-event leave "
		    "out");
	else
		return true;
	return false;
}

struct kernel_watch {
	struct drain *drain;
	const struct record_options *options;
	struct happenings *happenings;
	struct visit_source *visits; /* these two may be NULL */
	struct event_source *events;
};

struct kernel_watch *kernel_prepare(struct drain *drain, const struct record_options *options)
{
	static struct kernel_watch watch;
	const struct kernel_filter *wanted = &options->filter->kernel;

	watch = (struct kernel_watch){ drain, options,
				       .happenings = happenings_create(drain->catalog, wanted) };
	watch.happenings->outside_too = records_outside(&options->kernel, wanted);
	if (options->kernel.depth || options->kernel.wakers) {
		watch.visits = visit_source_create(watch.happenings, options);
		if (!watch.visits)
			return NULL;
	}
	if (options->kernel.has_events)
		watch.events = event_source_create(watch.happenings, options);
	return options->kernel.has_events && !watch.events ? NULL : &watch;
}

bool kernel_follow(struct kernel_watch *watch, pid_t pid, bool preloaded)
{
	const struct kernel_filter *wanted = watch->happenings->wanted;
	bool switches = !wanted->no_event && !wanted->no_sched;
	enum switch_role role = watch->visits ? SWITCHES_AS_BACKSTOP : SWITCHES_WANTED;
	struct drain *drain = watch->drain;
	int error = 0;

	if (watch->visits && !visit_source_follow(watch->visits, drain, pid, preloaded))
		return false;
	if (!wanted->no_event)
		error = task_source_start(drain, watch->happenings, pid,
					  switches ? role : SWITCHES_UNWANTED);
	if (error && (watch->options->verbose || wanted->event_full))
		say("scheduling and task events are not recorded: %s", perf_explain(error));
	if (watch->events && !event_source_follow(watch->events, drain, pid))
		return false;
	if (switches && (watch->visits || !error))
		trace_writer_set_info(drain->roster.writer, INFO_SCHEDULING, "recorded");
	if (watch->happenings->outside_too)
		trace_writer_set_info(drain->roster.writer, INFO_OUTSIDE, "events are recorded");
	return true;
}
