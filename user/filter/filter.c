/* Works out, once for each function, what the options say of it. */
#include <string.h>
#include <sys/param.h>

#include "user/base/message.h"
#include "user/filter/filter_state.h"

#define NO_CODE_OF_ITS_OWN (FUNCTION_KERNEL | FUNCTION_EVENT)

static bool fits(const struct filter_rule *rule, const struct trace_function *function,
		 const char *module_path)
{
	if (rule->by_location)
		return function->source && *function->source &&
		       pattern_matches_path(rule->pattern, function->source);
	if (function->flags & NO_CODE_OF_ITS_OWN && !pattern_has_module(rule->pattern)) {
		pattern_suggest_module(rule->pattern, function->name,
				       function->flags & FUNCTION_EVENT ? "event" : KERNEL_MODULE);
		return false;
	}
	return pattern_matches_module(rule->pattern, module_path) &&
	       pattern_matches_function(rule->pattern, function);
}

/* Returns whether the function is hidden whatever they say. The caller frees their array. */
static bool find_rules(const struct filter_options *options, const struct trace_function *function,
		       const char *module_path, struct function_rules *found)
{
	bool must_be_located = false, located = false, hidden = false;
	size_t conditions = 0;

	array_for_each(rule, &options->rules) {
		bool selects_place = rule->by_location && !(rule->trigger.flags & TRIGGER_HIDE);

		must_be_located |= selects_place;
		if (!fits(rule, function, module_path))
			continue;
		if (rule->by_location) {
			located |= selects_place;
			hidden = !selects_place;
			continue;
		}
		if (rule->condition.argument && ++conditions > CONDITION_LIMIT)
			die("%s has more than %d conditions", function->name, CONDITION_LIMIT);
		array_push(&found->rules, rule);
		found->may_be_slow |= (rule->trigger.flags & TRIGGER_SLOW) != 0;
	}
	found->has_conditions = conditions;
	found->always = conditional_trigger(found, 0);
	if ((function->flags & FUNCTION_LIBRARY_CALL && options->no_libcall) ||
	    kernel_filter_hides(&options->kernel, function->flags))
		return true;
	return hidden || (must_be_located && !located && !(function->flags & NO_CODE_OF_ITS_OWN));
}

struct function_choice filter_choose(const struct filter_options *options,
				     const struct trace_function *function, const char *module_path)
{
	struct function_rules found = { 0 };
	struct function_choice choice = { 0 };

	find_rules(options, function, module_path, &found);
	choice.trigger = found.always;
	array_for_each(rule, &found.rules) {
		choice.possible_flags |= (*rule)->trigger.flags;
		if ((*rule)->condition.argument)
			choice.arguments |= 1u << ((*rule)->condition.argument - 1);
	}
	array_free(&found.rules);
	return choice;
}

uint32_t filter_flags(const struct filter_options *options)
{
	uint32_t flags = options->starts_off ? TRIGGER_OFF : 0;

	array_for_each(rule, &options->rules)
		flags |= rule->by_location ? TRIGGER_HIDE : rule->trigger.flags;
	for (size_t number = 0; number < COUNT_OF(options->signals); number++)
		flags |= options->signals[number];
	return flags;
}

static bool has_conditions(const struct filter_options *options)
{
	array_for_each(rule, &options->rules)
		if (rule->condition.argument)
			return true;
	return false;
}

/* Whether a target may treat --slow as -F. It does not see the kernel's functions and events. */
static bool slow_selects(const struct filter_options *options)
{
	array_for_each(rule, &options->rules)
		if (rule->trigger.flags & TRIGGER_SLOW &&
		    (pattern_has_module(rule->pattern) &&
		     (pattern_matches_module(rule->pattern, KERNEL_MODULE) ||
		      pattern_matches_module(rule->pattern, EVENT_MODULE))))
			return false;
	return (filter_flags(options) & (TRIGGER_SLOW | TRIGGER_SELECT)) == TRIGGER_SLOW;
}

/* Any other trigger can depend on a call that is not shown, or change what counts as a level. */
struct gate_settings filter_gate(const struct filter_options *options)
{
	const uint32_t understood = TRIGGER_SELECT | TRIGGER_EXCLUDE | TRIGGER_HIDE |
				    TRIGGER_DEPTH | TRIGGER_SLOW | TRIGGER_SNAPSHOT |
				    TRIGGER_NOT_FILTERING;
	uint32_t flags = filter_flags(options) | (slow_selects(options) ? TRIGGER_SELECT : 0);
	bool by_location = false;

	array_for_each(rule, &options->rules)
		by_location |= rule->by_location;
	if (flags & ~understood || by_location || options->kernel.kernel_only ||
	    (!(flags & (TRIGGER_SELECT | TRIGGER_EXCLUDE)) && !options->max_depth))
		return (struct gate_settings){ 0 };
	return (struct gate_settings){ options->max_depth ?: GATE_UNLIMITED,
				       flags & TRIGGER_SELECT };
}

enum gate_action filter_gate_action(const struct filter_options *options,
				    const struct trace_function *function, const char *module_path)
{
	struct function_choice choice = filter_choose(options, function, module_path);
	uint32_t flags = choice.trigger.flags;
	bool hidden = flags & TRIGGER_HIDE || function->size < options->min_size;

	if (choice.arguments || flags & TRIGGER_SNAPSHOT)
		return GATE_OPEN;
	if (flags & TRIGGER_EXCLUDE)
		return GATE_EXCLUDE;
	if (flags & TRIGGER_SLOW && !slow_selects(options))
		return GATE_OPEN;
	if (flags & TRIGGER_SLOW)
		flags |= TRIGGER_SELECT;
	if (flags & TRIGGER_DEPTH || (flags & TRIGGER_SELECT && hidden))
		return GATE_OPEN;
	if (flags & TRIGGER_SELECT)
		return GATE_SELECT;
	return hidden ? GATE_PASS : GATE_PLAIN;
}

static uint64_t least_time_ns(const struct filter_options *options)
{
	uint64_t least_ns = options->min_duration_ns;

	array_for_each(rule, &options->rules)
		if (rule->trigger.flags & TRIGGER_TIME)
			least_ns = MIN(least_ns, rule->trigger.time_ns);
	return least_ns;
}

void filter_start_over(struct filter *filter, const struct filter_options *options)
{
	while (filter->function_count)
		filter_remove_last_function(filter);
	filter->options = options;
	filter->flags = filter_flags(options) | filter->program_flags;
	filter->has_conditions = has_conditions(options);
	filter->levels = options->max_depth ?: UINT32_MAX;
	filter->switches.on = !options->starts_off;
	filter->least_time_ns = least_time_ns(options);
}

struct filter *filter_create_idle(const struct filter_options *options)
{
	struct filter *filter;

	filter = must_calloc(1, sizeof(*filter));
	filter->classes = must_calloc(TRACE_NUMBER_LIMIT, 1);
	filter->switches.finish_ns = UINT64_MAX;
	filter_start_over(filter, options);
	pthread_mutex_init(&filter->ledger.lock, NULL);
	return filter;
}

struct filter *filter_create(const struct filter_options *options)
{
	if (!options || (!(filter_flags(options) & ~TRIGGER_NOT_FILTERING) && !options->max_depth &&
			 !options->min_size && !options->min_duration_ns && !options->no_libcall &&
			 kernel_filter_keeps_all(&options->kernel)))
		return NULL;
	return filter_create_idle(options);
}

void filter_expect_switches(struct filter *filter)
{
	filter->program_flags = TRIGGER_ON | TRIGGER_OFF;
	filter->flags |= filter->program_flags;
}

void filter_switch(struct filter *filter, bool on, uint64_t time_ns)
{
	if (filter_has_switches(filter))
		switches_flip(&filter->switches, on ? TRIGGER_ON : TRIGGER_OFF, time_ns);
}

void filter_remove_last_function(struct filter *filter)
{
	uint32_t number = --filter->function_count;
	struct filter_function *entry = PAGED(filter->functions, number);

	if (entry->rules) {
		array_free(&entry->rules->rules);
		free(entry->rules->snapshot_reason);
	}
	free(entry->rules);
	*entry = (struct filter_function){ 0 };
	filter->classes[number] = 0;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	while (filter->function_count)
		filter_remove_last_function(filter);
	for (uint32_t number = 0; number < filter->shape_count; number++)
		free((void *)PAGED(filter->shapes, number)->fields);
	for (size_t page = 0; page < COUNT_OF(filter->functions); page++) {
		free(filter->functions[page]);
		free(filter->shapes[page]);
	}
	array_free(&filter->switches.flips);
	ledger_free(&filter->ledger);
	free(filter->classes);
	free(filter);
}

/* The place for item @number, in a page that is made if need be. */
#define NEW_PAGED(pages, number)                                                  \
	((pages)[(number) >> FUNCTION_PAGE_BITS] =                                \
		 (pages)[(number) >> FUNCTION_PAGE_BITS] ?:                       \
			 must_calloc(1 << FUNCTION_PAGE_BITS, sizeof(**(pages))), \
	 PAGED(pages, number))

void filter_add_function(struct filter *filter, const struct trace_function *function,
			 const char *module_path)
{
	struct function_rules found = { 0 };
	struct filter_function *entry;

	if (filter->function_count == TRACE_NUMBER_LIMIT)
		return;
	entry = NEW_PAGED(filter->functions, filter->function_count);
	entry->hidden = find_rules(filter->options, function, module_path, &found);
	entry->flags = function->flags;
	entry->size = function->flags & NO_CODE_OF_ITS_OWN ? UINT32_MAX : function->size;
	array_for_each(rule, &found.rules)
		if ((*rule)->trigger.flags & TRIGGER_SNAPSHOT && !found.snapshot_reason)
			found.snapshot_reason = must_format("at a call of %s", function->name);
	if (found.rules.count)
		entry->rules = memcpy(must_calloc(1, sizeof(found)), &found, sizeof(found));
	if (entry->rules)
		filter->classes[filter->function_count] = CLASS_RULED;
	else if (entry->hidden || entry->flags & NO_CODE_OF_ITS_OWN ||
		 entry->size < filter->options->min_size)
		filter->classes[filter->function_count] = CLASS_NO_RULES;
	filter->function_count++;
}

/* Conditions need the fields' types and sizes, and none of their names. */
void filter_add_shape(struct filter *filter, const struct value_shape *shape)
{
	struct value_field *fields;

	if (!filter->has_conditions || filter->shape_count == TRACE_NUMBER_LIMIT)
		return;
	fields = must_calloc(shape->field_count, sizeof(*fields));
	for (uint32_t at = 0; at < shape->field_count; at++)
		fields[at] = (struct value_field){ .type = shape->fields[at].type,
						   .size = shape->fields[at].size,
						   .argument = shape->fields[at].argument,
						   .members = shape->fields[at].members };
	*NEW_PAGED(filter->shapes, filter->shape_count) =
		(struct value_shape){ shape->role, shape->field_count, fields };
	__atomic_store_n(&filter->shape_count, filter->shape_count + 1, __ATOMIC_RELEASE);
}

bool *filter_plain_selection(const struct filter *filter)
{
	bool *selected;

	if (!filter || filter->flags != TRIGGER_SELECT || filter->has_conditions ||
	    filter->options->min_duration_ns || filter->options->min_size ||
	    filter->options->no_libcall || !kernel_filter_keeps_all(&filter->options->kernel))
		return NULL;
	selected = must_calloc(filter->function_count, sizeof(*selected));
	for (uint32_t number = 0; number < filter->function_count; number++) {
		const struct function_rules *rules = PAGED(filter->functions, number)->rules;

		selected[number] = rules && rules->always.flags & TRIGGER_SELECT;
	}
	return selected;
}

bool filter_needs_values(const struct filter *filter)
{
	return filter && filter->has_conditions;
}

bool filter_is_on(const struct filter *filter)
{
	return !filter || filter->switches.on;
}

bool filter_has_switches(const struct filter *filter)
{
	return filter && filter->flags & TRIGGER_SWITCHES;
}

void filter_expect_coroutines(struct filter *filter)
{
	filter->has_coroutines = true;
}

bool filter_needs_rehearsal(const struct filter *filter)
{
	return filter_has_switches(filter) ||
	       (filter && filter->has_coroutines && filter->flags & TRIGGER_SLOW);
}

void filter_begin_rehearsal(struct filter *filter)
{
	filter->switches.mode = filter->ledger.mode = SWITCHES_REHEARSING;
}

void filter_end_rehearsal(struct filter *filter)
{
	switches_settle(&filter->switches);
	ledger_settle(&filter->ledger);
}

void filter_on_snapshot(struct filter *filter, snapshot_fn *take, void *context)
{
	filter->take_snapshot = take;
	filter->snapshot_context = context;
}

void filter_signal(struct filter *filter, int number, uint64_t time_ns)
{
	uint32_t flags = filter && number > 0 && number <= SIGNAL_LIMIT ?
				 filter->options->signals[number] :
				 0;

	if (flags & TRIGGER_SWITCHES)
		switches_flip(&filter->switches, flags, time_ns);
	if (flags & TRIGGER_SNAPSHOT && filter->take_snapshot)
		filter->take_snapshot(filter->snapshot_context, time_ns, "on a signal");
}

uint64_t filter_finish_ns(const struct filter *filter)
{
	return filter ? filter->switches.finish_ns : UINT64_MAX;
}

bool filter_needs_history(const struct filter *filter)
{
	return filter && (filter->has_conditions || filter_needs_rehearsal(filter) ||
			  filter->flags & (TRIGGER_CALLER | TRIGGER_TRACE | TRIGGER_TIME));
}

uint64_t filter_lookahead_ns(const struct filter *filter)
{
	uint64_t slow_ns = 0;

	if (!filter)
		return 0;
	if (filter->flags & (TRIGGER_CALLER | TRIGGER_TIME))
		return UINT64_MAX;
	array_for_each(rule, &filter->options->rules)
		if (rule->trigger.flags & TRIGGER_SLOW)
			slow_ns = MAX(slow_ns, rule->trigger.slow_ns);
	return MAX(slow_ns, filter->options->min_duration_ns);
}

void filter_report_unmatched(const struct filter_options *options, const struct filter *filter)
{
	array_for_each(rule, &options->rules)
		pattern_report_unmatched(rule->pattern);
	if (filter && filter->lacked_argument)
		say("an @if: condition is on an argument that the trace lacks, and counts as "
		    "false; "
		    "record it as a number, with -A");
}
