/* --format=csv: a row for each call, written when it ends. */
#include "format/allocation.h"
#include "user/output/csv.h"
#include "user/output/dump/spans.h"

#define HEADER                                                                          \
	"id,parent,depth,pid,tid,start_ns,total_ns,self_ns,kind,function,module,began," \
	"ended,arguments,retval,details,callsite\n"

#define NUMBERS_BYTES_LIMIT (8 * PUT_BYTES_LIMIT)

/* What is known of a call from its start. */
struct open_call {
	uint64_t id;
	uint64_t parent; /* 0 if it has none */
	size_t depth;
	const struct trace_task *task;
	const char *began;
	char *values[SPAN_ROLES];
};

struct cells {
	char *text; /* the kind, the function and the module */
	size_t length;
};

struct rows {
	struct span_walk walk;
	struct output *output;
	/* A frame's note is a place in here. That of the task, 0, has the id 0. */
	ARRAY(struct open_call) open;
	ARRAY(uint32_t) unused;
	uint64_t last_id;
	struct cells *cells; /* of each function, once it is seen */
};

static const struct cells *cells_of(struct rows *rows, uint32_t function)
{
	const struct dump *dump = rows->walk.dump;
	struct cells *cells = &rows->cells[function];
	char *name, *module;

	if (cells->text)
		return cells;
	name = csv_text(dump->session->names[function].text);
	module = csv_text(session_module_path(dump->session, function));
	cells->text = must_format("%s,%s,%s,", dump_category(dump, function), name, module);
	cells->length = strlen(cells->text);
	free(name);
	free(module);
	return cells;
}

static void take_values(struct rows *rows, struct open_call *open, const struct event *owner)
{
	if (!span_format_values(&rows->walk, owner))
		return;
	for (enum shape_role role = 0; role < SPAN_ROLES; role++) {
		const char *text = span_values(&rows->walk, role);
		char *before = open->values[role];

		if (!text)
			continue;
		open->values[role] =
			before ? must_format("%s, %s", before, text) : must_strdup(text);
		free(before);
	}
}

static struct open_call begin_call(struct rows *rows, const struct frame *parent)
{
	return (struct open_call){ .id = ++rows->last_id,
				   .parent = rows->open.items[parent->note].id,
				   .depth = (size_t)(parent - rows->walk.run.stack->frames),
				   .task = span_task(&rows->walk) };
}

static char *put_cell(char *at, uint64_t number)
{
	return put_literal(put_decimal(at, number, 0), ",");
}

/* Frees the values. */
static void print_row(struct rows *rows, struct open_call *open, const struct call *call,
		      const struct cells *cells, const char *ended)
{
	char *at =
		put_cell(output_room(rows->output, NUMBERS_BYTES_LIMIT + cells->length), open->id);

	at = open->parent ? put_cell(at, open->parent) : put_literal(at, ",");
	at = put_cell(put_cell(put_cell(at, open->depth), open->task->pid), open->task->tid);
	at = put_cell(put_cell(put_cell(at, call->start_ns), call->total_ns), call->self_ns);
	at = mempcpy(at, cells->text, cells->length);
	at = put_literal(open->began ? stpcpy(at, open->began) : at, ",");
	rows->output->at = ended ? stpcpy(at, ended) : at;
	for (enum shape_role role = 0; role < SPAN_ROLES; role++) {
		char *cell;

		rows->output->at = put_literal(output_room(rows->output, 2), ",");
		if (!open->values[role])
			continue;
		cell = csv_text(open->values[role]);
		output_text(rows->output, cell);
		free(cell);
		free(open->values[role]);
	}
	rows->output->at = put_literal(output_room(rows->output, 1), "\n");
}

static void end_call(struct rows *rows, const struct call *call, const char *ended)
{
	print_row(rows, &rows->open.items[call->note], call, cells_of(rows, call->function), ended);
	array_push(&rows->unused, call->note);
}

static void on_push(void *context, struct frame *frame)
{
	struct rows *rows = context;
	const struct event *event = span_push_event(&rows->walk);
	const struct call_stack *stack = rows->walk.run.stack;
	struct call *earlier = event->kind == EVENT_RESUME ?
				       &stack->resumed.items[stack->resumed.count - 1] :
				       NULL;

	if (earlier && earlier->note) {
		frame->note = earlier->note;
		return;
	}
	if (!rows->unused.count) {
		array_push(&rows->unused, (uint32_t)rows->open.count);
		array_push(&rows->open, (struct open_call){ 0 });
	}
	frame->note = rows->unused.items[--rows->unused.count];
	if (earlier)
		earlier->note = frame->note;
	rows->open.items[frame->note] = begin_call(rows, frame - 1);
	rows->open.items[frame->note].began = span_remark(&rows->walk, event);
	take_values(rows, &rows->open.items[frame->note], event);
}

static void on_pop(void *context, const struct frame *frame, const struct event *event,
		   const struct call *stretch, const struct call *call)
{
	struct rows *rows = context;

	(void)stretch;
	take_values(rows, &rows->open.items[frame->note], event);
	if (event->kind != EVENT_SUSPEND)
		end_call(rows, call, span_remark(&rows->walk, event));
}

static void on_abandoned(void *context, const struct call *call)
{
	end_call(context, call, "suspended");
}

static void on_other(void *context, const struct frame *top, const struct event *event)
{
	static char lost[] = "lost,,,";
	const struct call moment = { .start_ns = event->time_ns };
	struct rows *rows = context;
	struct open_call open;

	if (event->kind == EVENT_MARK &&
	    !mark_is_bookkeeping(rows->walk.dump->session->catalog->functions, event->value)) {
		open = begin_call(rows, top);
		take_values(rows, &open, event);
		print_row(rows, &open, &moment, cells_of(rows, event->value), NULL);
	} else if (event->kind == EVENT_LOST) {
		open = begin_call(rows, top);
		open.values[SHAPE_DETAILS] = must_format("events=%u", event->value);
		print_row(rows, &open, &moment, &(struct cells){ lost, sizeof(lost) - 1 }, NULL);
	}
}

bool dump_csv(struct dump *dump)
{
	const struct trace_catalog *catalog = dump->session->catalog;
	struct rows rows = { .output = dump->output,
			     .cells = must_calloc(catalog->function_count, sizeof(*rows.cells)) };

	array_push(&rows.open, (struct open_call){ 0 });
	output_text(dump->output, HEADER);
	/* A coroutine's call may run in several tasks. */
	span_walk_open(
		&rows.walk, dump,
		(struct timeline_options){ .merged = catalog->switches_stacks, .clip = true });
	while (span_walk_next(&rows.walk))
		call_walk_visit(&rows.walk.calls, &rows.walk.run,
				(struct call_visitor){ on_push, on_pop, on_other }, &rows);
	span_walk_close(&rows.walk, on_abandoned);
	for (uint32_t i = 0; i < catalog->function_count; i++)
		free(rows.cells[i].text);
	free(rows.cells);
	array_free(&rows.open);
	array_free(&rows.unused);
	return true;
}
