/* Gathers the statistics, and prints them under their headings. */
#include "user/output/ftrace/statistics.h"

#include "user/base/message.h"
#include "user/base/sorted.h"
#include "user/output/ftrace/cells.h"
#include "user/output/json.h"

#define RULE "_______________________________________________________________________________"

struct printing {
	const struct statistics *statistics;
	struct output *output;
	bool json;
};

/* Some neighbours among the statistics' tasks. */
struct group {
	size_t first;
	size_t count;
};

void statistics_prepare_session(struct session_options *options)
{
	options->keeps_namesakes = true;
	if (options->demangle == DEMANGLE_SIMPLE)
		options->demangle = DEMANGLE_TEMPLATES;
}

static const struct trace_task *task_of(const struct statistics *statistics, uint32_t node)
{
	return &statistics->session->catalog->tasks[statistics->calls.nodes[node].function];
}

static int by_process(const void *a, const void *b, void *statistics)
{
	const struct trace_task *left = task_of(statistics, *(const uint32_t *)a);
	const struct trace_task *right = task_of(statistics, *(const uint32_t *)b);

	if (left->pid != right->pid)
		return left->pid < right->pid ? -1 : 1;
	return ORDER(left, right);
}

void statistics_gather(struct statistics *statistics, const struct ftrace_config *config,
		       struct session *session, struct output *output)
{
	const struct analysis_options options = {
		.allocations = ftrace_config_uses(config, FROM_ALLOCATIONS),
		.hooks = ftrace_config_uses(config, FROM_OVERHEAD),
		.by_task = true,
		.tick = output ? output_tick : NULL,
		.context = output,
	};
	const struct tree *calls = &statistics->calls;

	*statistics = (struct statistics){ .config = config, .session = session };
	tree_build(&statistics->calls, session, &options);
	for (uint32_t node = calls->first_child[TREE_ROOT]; node; node = calls->next_sibling[node])
		if (calls->first_child[node])
			array_push(&statistics->tasks, node);
	if (statistics->tasks.count)
		qsort_r(statistics->tasks.items, statistics->tasks.count, sizeof(uint32_t),
			by_process, statistics);
}

void statistics_free(struct statistics *statistics)
{
	tree_free(&statistics->calls);
	array_free(&statistics->tasks);
}

/* A thread's name is short, and the thread's to change. But the last main() tells the program. */
char *statistics_program(const struct statistics *statistics, size_t first)
{
	const struct tree *calls = &statistics->calls;
	const struct session *session = statistics->session;
	const char *path = NULL;

	for (uint32_t node = calls->first_child[statistics->tasks.items[first]]; node;
	     node = calls->next_sibling[node])
		if (!strcmp(session->names[calls->nodes[node].function].text, "main"))
			path = session_module_path(session, calls->nodes[node].function);
	return path ? printable(basename(path)) : session_program_name(session);
}

static void print_table(const struct printing *printing, const struct ftrace_logger *logger,
			struct verdicts *verdicts, struct group group)
{
	const struct statistics *statistics = printing->statistics;
	struct ftrace_table table;

	ftrace_table_build(&table, logger, statistics->session, verdicts, &statistics->calls,
			   statistics->tasks.items + group.first, group.count);
	(printing->json ? ftrace_table_print_json : ftrace_table_print)(&table, statistics->session,
									printing->output);
	ftrace_table_free(&table);
}

static void print_logger(const struct printing *printing, const struct ftrace_logger *logger,
			 struct verdicts *verdicts, struct group process, const char *program)
{
	const uint32_t *nodes = printing->statistics->tasks.items + process.first;
	const char *type = logger_types[logger->type];
	struct output *output = printing->output;

	if (printing->json)
		output_format(output, "\n  {\"type\": \"%s\", \"unit\": \"%s\", \"rows\": ", type,
			      logger_units[logger->unit == UNIT_AUTO ? UNIT_SECOND : logger->unit]);
	else
		output_format(output, RULE "\nProcess %u (%s): %s/%s\n\n",
			      task_of(printing->statistics, *nodes)->pid, program, type,
			      logger_units[logger->unit]);
	print_table(printing, logger, verdicts, process);
	output_text(output, printing->json ? ",\n   \"threads\": [" : "");
	for (size_t at = 0; at < process.count; at++) {
		const struct trace_task *task = task_of(printing->statistics, nodes[at]);

		if (printing->json) {
			output_format(output, "%s\n   {\"tid\": %u, \"name\": ", at ? "," : "",
				      task->tid);
			json_string(output, task->name);
		} else {
			output_format(output, "\nThread %u (", task->tid);
			output_untrusted(output, task->name, 0);
		}
		output_text(output, printing->json ? ", \"rows\": " : ")\n\n");
		print_table(printing, logger, verdicts, (struct group){ process.first + at, 1 });
		output_text(output, printing->json ? "}" : "");
	}
	output_text(output, printing->json ? "]}" : "");
}

static void print_process(const struct printing *printing, struct verdicts *verdicts,
			  struct group process)
{
	const struct statistics *statistics = printing->statistics;
	char *program = statistics_program(statistics, process.first);
	struct output *output = printing->output;

	if (printing->json) {
		output_format(output, "%s\n {\"pid\": %u, \"program\": ", process.first ? "," : "",
			      task_of(statistics, statistics->tasks.items[process.first])->pid);
		json_string(output, program);
		output_text(output, ", \"loggers\": [");
	}
	for (size_t at = 0; at < statistics->config->loggers.count; at++) {
		output_text(output, printing->json && at ? "," : "");
		print_logger(printing, &statistics->config->loggers.items[at], &verdicts[at],
			     process, program);
	}
	output_text(output, printing->json ? "]}" : "");
	free(program);
}

static void print_notes(const struct printing *printing, const sentence_list *notes)
{
	struct output *output = printing->output;

	array_for_each(note, notes) {
		if (printing->json) {
			output_text(output, note > notes->items ? ", " : "");
			json_string(output, *note);
		} else {
			output_text(output, "Note: ");
			output_untrusted(output, *note, 0);
			output_text(output, "\n");
		}
	}
}

static struct group process_at(const struct statistics *statistics, size_t first)
{
	const uint32_t *nodes = statistics->tasks.items;
	size_t end = first;

	while (end < statistics->tasks.count &&
	       task_of(statistics, nodes[end])->pid == task_of(statistics, nodes[first])->pid)
		end++;
	return (struct group){ first, end - first };
}

void statistics_print(const struct statistics *statistics, bool json, const sentence_list *notes,
		      struct output *output)
{
	const struct printing printing = { statistics, output, json };
	const size_t count = statistics->config->loggers.count;
	struct verdicts *verdicts = must_calloc(count, sizeof(*verdicts));

	for (size_t at = 0; at < count; at++)
		verdicts[at].rules = &statistics->config->loggers.items[at].rules;
	output_text(output, json ? "{\"notes\": [" : "");
	print_notes(&printing, notes);
	output_text(output, json ? "], \"processes\": [" : "");
	for (struct group process = process_at(statistics, 0); process.count;
	     process = process_at(statistics, process.first + process.count))
		print_process(&printing, verdicts, process);
	output_text(output, json ? "]}\n" : "");
	for (size_t at = 0; at < count; at++)
		array_free(&verdicts[at].known);
	free(verdicts);
}

static const char *find_obstacle(const struct session *session, const struct ftrace_config *config)
{
	if (trace_sample_period_ns(session->reader))
		return "holds samples, which neither count nor time single calls";
	if (ftrace_config_uses(config, FROM_OVERHEAD) && !overhead_is_known(session))
		return "does not tell what tracing cost, which columns %h to %m need: that is "
		       "measured when weft records with patches";
	if (ftrace_config_uses(config, FROM_ALLOCATIONS) && !allocations_are_recorded(session))
		return "has no allocations, which columns %p to %t need; record with --memory";
	return NULL;
}

bool view_statistics(struct session *session, const struct view_options *options,
		     struct output *output)
{
	const struct ftrace_config *config = options->config;
	const char *obstacle = find_obstacle(session, config);
	bool has_ticks = false;
	struct statistics statistics;
	sentence_list notes;

	if (obstacle) {
		say("%s %s", session->path, obstacle);
		return false;
	}
	array_for_each(logger, &config->loggers)
		has_ticks |= logger->unit == UNIT_TICKS;
	if (has_ticks && !ticks_per_ns(session))
		say("%s does not tell the rate of its clock, so a tick is a nanosecond",
		    session->path);
	statistics_gather(&statistics, config, session, output);
	if (!statistics.tasks.count)
		say("%s has no calls to show", session->path);
	if (statistics.calls.hooks)
		overhead_report_limits(session);
	ftrace_config_report_unmatched(config, session);
	notes = session_gaps(session);
	statistics_print(&statistics, config->json || options->format == FORMAT_JSON, &notes,
			 output);
	sentences_free(&notes);
	statistics_free(&statistics);
	return true;
}
