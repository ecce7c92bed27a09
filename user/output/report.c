/* weft report: a sorted table of functions, or of tasks. */
#include "user/analysis/profile.h"
#include "user/base/message.h"
#include "user/output/columns.h"

typedef ARRAY(struct row) row_array;

struct layout {
	enum table_kind kind;
	const char *fields;
	const char *sort_keys;
	const char *key_prefix;
	const char *last_title;
};

static const struct layout plain = { TABLE_REPORT, "total,self,call", "total", NULL, "Function" };
static const struct layout average_total = { TABLE_REPORT, "total-avg,total-min,total-max", "avg",
					     "total", "Function" };
static const struct layout average_self = { TABLE_REPORT, "self-avg,self-min,self-max", "avg",
					    "self", "Function" };
static const struct layout by_task = { TABLE_TASK_REPORT, "total,self,tid,func", "total", NULL,
				       "Task name" };

static struct row row_of(const struct totals *totals, char *name)
{
	return (struct row){ name, totals->calls, totals->total_ns, totals->self_ns,
			     .spreads = NULL };
}

static void add_functions(row_array *rows, const struct session *session,
			  const struct profile *profile)
{
	for (uint32_t i = 0; i < session->catalog->function_count; i++) {
		struct row row = row_of(&profile->functions[i], session->names[i].text);

		row.size = session->catalog->functions[i].size;
		row.spreads = profile->spreads ? &profile->spreads[i] : NULL;
		if (profile->functions[i].seen)
			array_push(rows, row);
	}
}

/* The caller frees the names. */
static void add_tasks(row_array *rows, const struct session *session, const struct profile *profile)
{
	for (uint32_t i = 0; i < session->catalog->task_count; i++) {
		if (!profile->tasks[i].seen)
			continue;
		array_push(rows,
			   row_of(&profile->tasks[i], printable(session->catalog->tasks[i].name)));
		rows->items[rows->count - 1].tid = session->catalog->tasks[i].tid;
	}
}

static void print_table(struct output *output, const struct columns *columns,
			const struct layout *layout, const row_array *rows)
{
	if (columns->count) {
		columns_print_heading(columns, output, HEADING_TITLES);
		output_format(output, "  %s\n", layout->last_title);
		columns_print_heading(columns, output, HEADING_RULES);
		output_text(output, "  ====================\n");
	}
	array_for_each(row, rows) {
		columns_print(columns, output, row);
		output_format(output, "  %s\n", row->name);
	}
}

static const struct layout *choose_layout(const struct view_options *options)
{
	if (options->tasks + options->average_total + options->average_self > 1) {
		say("choose one of --avg-total, --avg-self and --task; -f can mix the columns");
		return NULL;
	}
	if (options->tasks)
		return &by_task;
	if (options->average_total)
		return &average_total;
	return options->average_self ? &average_self : &plain;
}

bool view_report(struct session *session, const struct view_options *options, struct output *output)
{
	const struct layout *layout = choose_layout(options);
	struct analysis_options analysis = { .tick = output_tick, .context = output };
	struct columns columns, keys;
	struct profile profile;
	row_array rows = { 0 };

	if (!layout || !columns_choose(&columns, layout->kind, layout->fields, options->fields) ||
	    !columns_choose_keys(&keys, layout->kind, layout->key_prefix,
				 options->sort_keys ? options->sort_keys : layout->sort_keys))
		return false;
	analysis.spreads = columns_need_spreads(&columns) || columns_need_spreads(&keys);
	profile_build(&profile, session, &analysis);
	(options->tasks ? add_tasks : add_functions)(&rows, session, &profile);
	columns_sort(&keys, rows.items, rows.count);
	print_table(output, &columns, layout, &rows);
	if (options->tasks)
		array_for_each(row, &rows)
			free((char *)row->name);
	array_free(&rows);
	profile_free(&profile);
	return true;
}
