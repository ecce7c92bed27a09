/* weft graph --task: which process started which threads and processes. */
#include "user/output/task_graph.h"

#include <sys/param.h>

#include "user/output/columns.h"

#define NONE UINT32_MAX

struct relatives {
	uint32_t parent;
	uint32_t first_child;
	uint32_t next_sibling;
};

struct family {
	const struct session *session;
	struct output *output;
	struct columns columns;
	struct relatives *tasks;
	ARRAY(char) branches;
};

static bool is_process(const struct trace_task *task)
{
	return task->pid == task->tid;
}

/* The latest earlier task that leads the process which @number belongs to, or came from. */
static uint32_t find_parent(const struct trace_task *tasks, uint32_t number)
{
	uint32_t pid = is_process(&tasks[number]) ? tasks[number].parent_pid : tasks[number].pid;

	while (number--)
		if (tasks[number].tid == pid)
			return number;
	return NONE;
}

static void begin_line(struct family *family, const struct row *row)
{
	columns_print(&family->columns, family->output, row);
	output_format(family->output, "%s%.*s", family->columns.count ? " : " : "",
		      (int)family->branches.count,
		      family->branches.count ? family->branches.items : "");
}

static void print_task(struct family *family, uint32_t number, const char *branch)
{
	const struct trace_catalog *catalog = family->session->catalog;
	const struct trace_task *task = &catalog->tasks[number];
	uint64_t end_ns = MAX(task->end_ns, catalog->extents[number].last_ns);
	uint64_t lifetime_ns = end_ns - MIN(end_ns, task->start_ns);

	begin_line(
		family,
		&(struct row){ .total_ns = lifetime_ns, .self_ns = lifetime_ns, .tid = task->tid });
	output_text(family->output, branch);
	output_untrusted(family->output, task->name, 0);
	output_text(family->output, "\n");
}

/* Walks by the links rather than by recursion, since a chain of forks can be very long. */
static void print_descendants(struct family *family, uint32_t top)
{
	static const char going_on[] = " |    ", ended[] = "      ";
	const struct trace_task *tasks = family->session->catalog->tasks;
	const struct relatives *relatives = family->tasks;
	const size_t step = strlen(ended);
	uint32_t task = relatives[top].first_child;

	while (task != NONE && !family->output->error) {
		if (is_process(&tasks[task])) {
			begin_line(family, NULL);
			output_text(family->output, " |\n");
		}
		print_task(family, task, is_process(&tasks[task]) ? " +----" : " +-");
		if (relatives[task].first_child != NONE) {
			array_append(&family->branches,
				     relatives[task].next_sibling != NONE ? going_on : ended, step);
			task = relatives[task].first_child;
			continue;
		}
		while (relatives[task].next_sibling == NONE && relatives[task].parent != top) {
			task = relatives[task].parent;
			family->branches.count -= step;
		}
		task = relatives[task].next_sibling;
	}
}

bool view_task_graph(struct session *session, const struct view_options *options,
		     struct output *output)
{
	const struct trace_catalog *catalog = session->catalog;
	struct family family = { .session = session, .output = output };

	if (!columns_choose(&family.columns, columns_kind(TABLE_TASK_GRAPH, session),
			    trace_sample_period_ns(session->reader) ? "total,tid" :
								      "total,self,tid",
			    options->fields))
		return false;
	family.tasks = must_calloc(catalog->task_count, sizeof(*family.tasks));
	for (uint32_t i = 0; i < catalog->task_count; i++)
		family.tasks[i] = (struct relatives){ find_parent(catalog->tasks, i), NONE, NONE };
	for (uint32_t i = catalog->task_count; i-- > 0;) {
		if (family.tasks[i].parent == NONE)
			continue;
		family.tasks[i].next_sibling = family.tasks[family.tasks[i].parent].first_child;
		family.tasks[family.tasks[i].parent].first_child = i;
	}
	output_text(output, "========== TASK GRAPH ==========\n");
	columns_print_heading(&family.columns, output, HEADING_TITLES);
	if (family.columns.count)
		output_text(output, "   TASK NAME\n");
	for (uint32_t i = 0; i < catalog->task_count; i++) {
		if (family.tasks[i].parent != NONE)
			continue;
		print_task(&family, i, "");
		print_descendants(&family, i);
	}
	output_text(output, "\n");
	array_free(&family.branches);
	free(family.tasks);
	return true;
}
