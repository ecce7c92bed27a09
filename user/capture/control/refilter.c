/* Turns a request into new options, and has the catalog, the gate and every task go by them. */
#include "user/capture/control/refilter.h"

#include <string.h>

#include "user/base/units.h"
#include "user/capture/snapshots.h"

/* Each function is matched against all of them at each change. */
#define MOST_RULES 1000

struct revision {
	struct filter_options options;
	enum pattern_syntax syntax;
	ARRAY(struct pattern *) new_patterns;
	bool is_on;
	char *summary; /* the options, as on a command line */
};

/* These say what is wrong. */
typedef bool change_reader(struct revision *revision, char letter, const char *text);

/* A rule that has been undone must go: while any -F is left, only what it names is shown. */
static void forget_rules(struct filter_options *options, struct pattern *cleared)
{
	size_t kept = 0;

	array_for_each(rule, &options->rules)
		if (rule->by_location || !pattern_covers(cleared, rule->pattern))
			options->rules.items[kept++] = *rule;
	options->rules.count = kept;
}

static bool read_rule(struct revision *revision, char letter, const char *text)
{
	struct filter_rule rule;

	if (!rule_parse(&rule, letter, text, revision->syntax))
		return false;
	array_push(&revision->new_patterns, rule.pattern);
	if (rule.condition.argument || rule.trigger.flags & (TRIGGER_READ | TRIGGER_CALL_SITE)) {
		say("'%s': if:, read= and callsite need values that the program is not set up to "
		    "capture; give them when the recording starts",
		    text);
		return false;
	}
	if (rule.trigger.flags & TRIGGER_CLEAR)
		forget_rules(&revision->options, rule.pattern);
	array_push(&revision->options.rules, rule);
	return true;
}

static bool read_rules(struct revision *revision, char letter, const char *text)
{
	char *copy = must_strdup(text), *rest = copy;
	bool is_valid;

	do {
		is_valid = read_rule(revision, letter, strsep(&rest, ";"));
	} while (is_valid && rest && *rest);
	free(copy);
	return is_valid;
}

static bool is_bad(const char *text)
{
	say("bad value '%s'", text);
	return false;
}

static bool read_depth(struct revision *revision, char letter __attribute__((unused)),
		       const char *text)
{
	uint64_t depth;

	if (!parse_count(text, &depth) || depth > INT32_MAX)
		return is_bad(text);
	revision->options.max_depth = depth;
	return true;
}

static bool read_time(struct revision *revision, char letter __attribute__((unused)),
		      const char *text)
{
	return parse_duration(text, 1, &revision->options.min_duration_ns) || is_bad(text);
}

static bool read_switch(struct revision *revision, char letter __attribute__((unused)),
			const char *text)
{
	revision->is_on = !strcmp(text, "on");
	return revision->is_on || !strcmp(text, "off") || is_bad(text);
}

static const struct change_kind {
	char letter;
	const char *spelling;
	change_reader *read;
	bool keeps_gate; /* what a target skips is still not shown, and still changes nothing */
} change_kinds[] = {
	{ 'F', "-F ", read_rules, false },
	{ 'N', "-N ", read_rules, false },
	{ 'H', "-H ", read_rules, false },
	{ 'C', "-C ", read_rules, false },
	{ 'T', "-T ", read_rules, false },
	{ SLOW_LETTER, "--slow ", read_rules, false },
	{ 'D', "-D ", read_depth, false },
	{ 't', "-t ", read_time, true },
	{ CONTROL_TRACE, "--trace=", read_switch, true },
};

/* Returns NULL if it is refused. */
static const struct change_kind *read_change(struct revision *revision, const char *change)
{
	for (const struct change_kind *kind = change_kinds;
	     kind < change_kinds + COUNT_OF(change_kinds); kind++) {
		char *before = revision->summary;

		if (kind->letter != *change)
			continue;
		revision->summary = must_format("%s%s%s%s", before ?: "", before ? " " : "",
						kind->spelling, change + 1);
		free(before);
		return kind->read(revision, *change, change + 1) ? kind : NULL;
	}
	say("the weft that records it is too old for this change");
	return NULL;
}

static bool is_possible(const struct filter_options *old, const struct filter_options *new)
{
	if ((filter_flags(old) ^ filter_flags(new)) & TRIGGER_SLOW)
		say("--slow cannot be turned on or off in a running recording; only its functions "
		    "and times can change");
	else if (filter_flags(new) & TRIGGER_SNAPSHOT && !new->stays_in_memory)
		say("a snapshot trigger needs a recording that was started with --flight");
	else if (new->rules.count > MOST_RULES &&new->rules.count > old->rules.count)
		say("a running recording takes up to %d patterns; remove some with FUNC@clear",
		    MOST_RULES);
	else
		return true;
	return false;
}

static void apply(struct drain *drain, const struct filter_options *options, const char *summary)
{
	struct roster *roster = &drain->roster;
	struct filter *filter;

	array_for_each(lane, &roster->lanes)
		if ((*lane)->task && !(*lane)->finished && (*lane)->task->filter)
			filter_task_let_go((*lane)->task->filter);
	filter = roster->filter = drain->round.filter = catalog_refilter(drain->catalog, options);
	if (filter)
		filter_on_snapshot(filter, snapshots_request, drain->round.snapshots);
	array_for_each(lane, &roster->lanes)
		if ((*lane)->task && !(*lane)->finished && filter)
			lane_refilter(*lane, filter);
	trace_writer_add_change(
		roster->writer,
		&(struct trace_change){ drain->round.span.start_ns, TRACE_NO_FUNCTION, summary });
	trace_writer_set_info(roster->writer, INFO_FILTERED, "when recording");
}

static bool has_pattern(const struct filter_options *options, const struct pattern *pattern)
{
	array_for_each(rule, &options->rules)
		if (rule->pattern == pattern)
			return true;
	return false;
}

/* Frees what only the earlier options needed: a recording may be changed for months. */
static void replace(struct live_filter *live, struct filter_options *options)
{
	size_t kept = 0;

	if (live->changed)
		array_free(&live->changed->rules);
	free(live->changed);
	live->options = live->changed = options;
	array_for_each(pattern, &live->patterns) {
		if (has_pattern(options, *pattern))
			live->patterns.items[kept++] = *pattern;
		else
			pattern_destroy(*pattern);
	}
	live->patterns.count = kept;
}

bool refilter(struct drain *drain, struct live_filter *live, const struct control_request *request,
	      size_t size)
{
	const struct filter_options *old = live->options;
	struct revision revision = { .options = *old,
				     .syntax = request->syntax == PATTERN_GLOB ? PATTERN_GLOB :
										 PATTERN_REGEX,
				     .is_on = filter_is_on(drain->round.filter) };
	struct filter_options *options = NULL;
	bool is_valid = true, keeps_gate = true;

	memset(&revision.options.rules, 0, sizeof(revision.options.rules));
	array_for_each(rule, &old->rules)
		array_push(&revision.options.rules, *rule);
	for (const char *change = request->changes;
	     is_valid && change < (const char *)request + size; change += strlen(change) + 1) {
		const struct change_kind *kind = read_change(&revision, change);

		is_valid = kind;
		keeps_gate &= kind && kind->keeps_gate;
	}
	revision.options.starts_off = !revision.is_on;
	if (is_valid && is_possible(old, &revision.options)) {
		options = memcpy(must_calloc(1, sizeof(*options)), &revision.options,
				 sizeof(*options));
		if (!keeps_gate)
			catalog_open_gate(drain->catalog);
		apply(drain, options, revision.summary);
		say("changed the recording of %u: %s", request->pid, revision.summary);
	} else {
		array_free(&revision.options.rules);
	}
	array_for_each(pattern, &revision.new_patterns) {
		if (!options) {
			pattern_destroy(*pattern);
			continue;
		}
		catalog_check_pattern(drain->catalog, *pattern);
		array_push(&live->patterns, *pattern);
	}
	if (options)
		replace(live, options);
	array_free(&revision.new_patterns);
	free(revision.summary);
	return options;
}
