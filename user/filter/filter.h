/* The one filter machine. It takes a task's events and gives those to keep, recording or reading.
 */
#pragma once

#include <stddef.h>

#include "format/plan.h"
#include "format/ring.h"
#include "format/skim.h"
#include "format/trace.h"
#include "format/value.h"
#include "user/base/memory.h"
#include "user/filter/kernel_filter.h"
#include "user/filter/trigger.h"

#define SIGNAL_LIMIT 64

/* What becomes of the marks of --memory. */
enum memory_marks {
	MARKS_AS_ANY,
	/* An allocation is left out only where nothing is selected, and a free never. */
	MARKS_FOR_RECORDING,
	MARKS_FOR_SUMS, /* the same, but outside traced calls the reader judges by their stacks */
};

struct filter_options {
	ARRAY(struct filter_rule) rules;
	uint32_t max_depth; /* -D; 0 for no limit */
	uint32_t min_size; /* -Z */
	uint64_t min_duration_ns; /* -t */
	bool no_libcall; /* when reading */
	bool stays_in_memory; /* even a huge call that --slow holds back */
	bool starts_off; /* --trace=off */
	enum memory_marks memory_marks;
	uint32_t signals[SIGNAL_LIMIT + 1]; /* for each, the switch or snapshot that it triggers */
	struct kernel_filter kernel;
};

/* What the options say of a function: what holds for every call, and what they need to know. */
struct function_choice {
	struct trigger trigger;
	uint32_t possible_flags; /* with those of rules that have a condition */
	uint32_t arguments; /* bit N - 1 if a condition is on argN */
};

/* One thread at a time. */
struct function_choice filter_choose(const struct filter_options *options,
				     const struct trace_function *function,
				     const char *module_path);

/* The flags of all rules and signals. */
uint32_t filter_flags(const struct filter_options *options);

/* How far a target may go ahead of the filter, and what a function means to that. */
struct gate_settings filter_gate(const struct filter_options *options);
enum gate_action filter_gate_action(const struct filter_options *options,
				    const struct trace_function *function, const char *module_path);

struct filter;
struct filter_task;

/* Returns NULL if the options keep everything. They must outlive the filter. */
struct filter *filter_create(const struct filter_options *options);
struct filter *filter_create_idle(const struct filter_options *options); /* even then */
void filter_destroy(struct filter *filter);

/*
 * For a recorder whose options change, while no task runs. First each task lets go. Then the filter
 * starts over, and must be given its functions again. Last, each task reconsiders.
 */
void filter_start_over(struct filter *filter, const struct filter_options *options);

/* Whether a recorder's tracing is switched on. @filter may be NULL. */
bool filter_is_on(const struct filter *filter);

/*
 * Every function and shape is added before an event names it, in order of number and by one thread
 * at a time. Tasks may be running on other threads meanwhile.
 */
void filter_add_function(struct filter *filter, const struct trace_function *function,
			 const char *module_path);
void filter_remove_last_function(struct filter *filter);
void filter_add_shape(struct filter *filter, const struct value_shape *shape);

/*
 * Whether one task can switch tracing for all. Then the filter must either see all events in the
 * order of time, on one thread, or be shown every task once, in any order, in a rehearsal.
 */
bool filter_has_switches(const struct filter *filter);

/* A reader says so if calls are suspended in its trace: --slow then needs a rehearsal too. */
void filter_expect_coroutines(struct filter *filter);
bool filter_needs_rehearsal(const struct filter *filter);
void filter_begin_rehearsal(struct filter *filter);
void filter_end_rehearsal(struct filter *filter);

/* What a snapshot trigger or signal calls, on any thread. */
typedef void snapshot_fn(void *context, uint64_t time_ns, const char *reason);
void filter_on_snapshot(struct filter *filter, snapshot_fn *take, void *context);

/* For a program that switches tracing itself. The first must come while no task runs. */
void filter_expect_switches(struct filter *filter);
void filter_switch(struct filter *filter, bool on, uint64_t time_ns);

void filter_signal(struct filter *filter, int number, uint64_t time_ns);

/* When a finish trigger fired; UINT64_MAX if none has. */
uint64_t filter_finish_ns(const struct filter *filter);

/*
 * If all that it does is keep what -F names, returns for each function whether it is named, to be
 * freed. Else NULL. @filter may be NULL.
 */
bool *filter_plain_selection(const struct filter *filter);

/* Whether it has a condition on an argument. @filter may be NULL. */
bool filter_needs_values(const struct filter *filter);

/* Whether it must see a task from its start, rather than from the frames open at some time. */
bool filter_needs_history(const struct filter *filter);

/* How much later an event can come that decides about an earlier one; UINT64_MAX for any. */
uint64_t filter_lookahead_ns(const struct filter *filter);

/* Says which patterns matched nothing, and which conditions found no argument. */
void filter_report_unmatched(const struct filter_options *options, const struct filter *filter);

struct filter_task *filter_task_create(struct filter *filter, event_sink_fn *sink, void *context);

/* Coroutines move between the tasks of a process. */
void filter_task_set_process(struct filter_task *task, uint32_t pid);

/*
 * --slow may let a huge call go at once. A task that is paced gives it to the sink only bit by bit,
 * in filter_task_pass_on(), which returns false if nothing was waiting.
 */
void filter_task_pace(struct filter_task *task);
bool filter_task_pass_on(struct filter_task *task);

/* Passes on the open calls that -t or -C hold back. */
void filter_task_let_go(struct filter_task *task);

/* Tells a new task of a call that is open, and was passed on without it; outermost first. */
void filter_task_adopt(struct filter_task *task, uint32_t function);

/* Works out afresh what the open calls hand down. Each stays as shown or hidden as it was. */
void filter_task_reconsider(struct filter_task *task);

/* The calls that it would drop with all that they hold, were they next. It need not see those. */
struct skim_rule filter_task_unwanted(const struct filter_task *task);

void filter_task_run(struct filter_task *task, const struct event *events, size_t count);

/* No event before @now_ns is to come: passes on the open calls that have lasted long enough. */
void filter_task_advance(struct filter_task *task, uint64_t now_ns);

/* No event is to come, and the calls that are open have lasted until @end_ns. */
void filter_task_end(struct filter_task *task, uint64_t end_ns);

/* Passes on the calls that are still open, however short for -t, and frees the task. */
void filter_task_finish(struct filter_task *task);
