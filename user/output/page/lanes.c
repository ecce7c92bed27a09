/* Reads the trace into the outlines of the page's timeline: calls, marks and lost events. */
#include "format/likely.h"
#include "user/base/message.h"
#include "user/output/dump/spans.h"
#include "user/output/page/page.h"
#include "user/output/values.h"

#define CALL_SPANS 500000
#define MARK_SPANS 60000
#define VALUE_BYTES 160 /* of the arguments, and of each other role */

/* What is kept of a task's open calls. */
struct open_calls {
	ARRAY(struct event) values; /* as they were read; a frame's note is where its own start */
	struct span deep; /* the sum of the calls below the depth limit */
};

struct reading {
	struct span_walk walk;
	struct page_lanes *lanes;
	const struct function_name *names;
	struct open_calls *tasks;
	struct bytes text, part;

	/* Of the run that is being read. */
	uint32_t task;
	struct open_calls *open;
	span_lane *lane;
	const struct frame *outermost;
};

static void add_role(struct reading *reading, const struct event *first, const struct event *end,
		     enum shape_role role)
{
	static const char *const around[SPAN_ROLES][2] = { [SHAPE_ARGUMENTS] = { "(", ")" },
							   [SHAPE_RESULT] = { " = ", "" },
							   [SHAPE_DETAILS] = { " ", "" },
							   [SHAPE_CALL_SITE] = { " ", "" } };
	struct bytes *part = &reading->part;
	size_t size;

	if (first == end || first->kind != EVENT_VALUES || !span_shows(&reading->walk, role))
		return;
	part->size = 0;
	format_values(part, reading->walk.dump->session, first, end, role);
	if (!part->size)
		return;
	size = MIN(part->size, VALUE_BYTES);
	while (size && size < part->size && continues_character(part->data[size]))
		size--;
	bytes_put(&reading->text, around[role][0], strlen(around[role][0]));
	bytes_put(&reading->text, part->data, size);
	bytes_put(&reading->text, "…", size < part->size ? strlen("…") : 0);
	bytes_put(&reading->text, around[role][1], strlen(around[role][1]));
}

/* The values of a mark; or with its @frame, of the call that @last ends. NULL if there are none. */
static char *describe(struct reading *reading, const struct frame *frame, const struct event *last)
{
	const struct call_run *run = &reading->walk.run;
	const struct open_calls *open = reading->open;

	reading->text.size = 0;
	for (enum shape_role role = 0; role < SPAN_ROLES; role++) {
		if (frame && open->values.count > frame->note)
			add_role(reading, open->values.items + frame->note,
				 open->values.items + open->values.count, role);
		add_role(reading, last + 1, run->events + run->count, role);
	}
	if (reading->text.failed || reading->part.failed)
		die_of_no_memory();
	return reading->text.size ?
		       must_format("%.*s", (int)reading->text.size, (char *)reading->text.data) :
		       NULL;
}

/* Only at its end is it known whether a call is long enough for its arguments to be worded. */
static void keep_values(struct reading *reading, const struct event *event)
{
	const struct event *const end = reading->walk.run.events + reading->walk.run.count;

	for (; event < end && (event->kind == EVENT_VALUES || event->kind == EVENT_WORD); event++)
		array_push(&reading->open->values, *event);
}

static inline void on_push(void *context, struct frame *frame)
{
	const struct reading *reading = context;

	frame->note = (uint32_t)reading->open->values.count;
}

static void keep_slowest(struct reading *reading, struct span span, uint64_t total_ns, char *text)
{
	struct slowest_call *slowest = &reading->lanes->slowest[span.function];

	free(slowest->span.text);
	span.text = text;
	*slowest = (struct slowest_call){ total_ns, span, reading->task, true };
}

/* A call at the depth limit stands for all below it. */
static void add_deep(struct reading *reading, struct span span, size_t depth)
{
	struct span *deep = &reading->open->deep;

	if (depth > PAGE_DEPTH_LIMIT) {
		span.height = (uint32_t)(depth - PAGE_DEPTH_LIMIT);
		deep->depth = span.depth;
		span_absorb(deep, &span);
		reading->lanes->is_too_deep = true;
		return;
	}
	if (deep->merged)
		span_absorb(&span, deep);
	*deep = (struct span){ 0 };
	outline_add(&reading->lanes->calls, reading->lane, span);
}

static inline __attribute__((always_inline)) void on_pop(void *context, const struct frame *frame,
							 const struct event *event,
							 const struct call *stretch,
							 const struct call *call)
{
	struct reading *reading = context;
	struct page_lanes *lanes = reading->lanes;
	const struct function_name *name = &reading->names[frame->function];
	const struct slowest_call *slowest = &lanes->slowest[name->first];
	const struct call_run *run = &reading->walk.run;
	const size_t depth = (size_t)(frame - reading->outermost);
	struct span span = {
		.end_ns = event->time_ns,
		.duration_ns = stretch->total_ns,
		.count = frame->kind == EVENT_ENTRY,
		.longest_ns = stretch->total_ns,
		.off_cpu_ns = name->is_off_cpu ? stretch->self_ns : 0,
		.function = name->first,
		.depth = (uint16_t)MIN(depth, PAGE_DEPTH_LIMIT),
		.began = frame->start_ns == reading->walk.dump->session->start_ns ? EDGE_CUT :
										    frame->kind,
		.ended = run->closing ? (run->cut ? EDGE_CUT : EDGE_UNFINISHED) : event->kind,
	};

	if (unlikely(call->total_ns >= slowest->total_ns) && call->entered &&
	    event->kind != EVENT_SUSPEND && (!slowest->found || call->total_ns > slowest->total_ns))
		keep_slowest(reading, span, call->total_ns, describe(reading, frame, event));
	if (reading->open->values.count > frame->note || span_has_values(&reading->walk, event)) {
		if (span.duration_ns >= lanes->calls.grain_ns && depth <= PAGE_DEPTH_LIMIT)
			span.text = describe(reading, frame, event);
		reading->open->values.count = frame->note;
	}
	if (unlikely(depth >= PAGE_DEPTH_LIMIT))
		add_deep(reading, span, depth);
	else
		outline_add(&lanes->calls, reading->lane, span);
}

static void on_other(void *context, const struct frame *top, const struct event *event)
{
	struct reading *reading = context;
	struct outline *marks = &reading->lanes->marks, *losses = &reading->lanes->losses;
	const struct trace_function *functions = reading->walk.dump->session->catalog->functions;

	(void)top;
	if (event->kind == EVENT_VALUES && event > reading->walk.run.events &&
	    event_pushes(event[-1].kind))
		keep_values(reading, event);
	else if (event->kind == EVENT_LOST)
		outline_add(losses, &losses->lanes[reading->task],
			    (struct span){ event->time_ns, .count = event->value });
	else if (event->kind == EVENT_MARK && !(functions[event->value].flags & FUNCTION_MEMORY))
		outline_add(marks, &marks->lanes[reading->task],
			    (struct span){ event->time_ns, .count = 1, .function = event->value,
					   .text = marks->grain_ns ?
							   NULL :
							   describe(reading, NULL, event) });
}

static void read_run(struct reading *reading)
{
	const struct call_run *run = &reading->walk.run;
	struct page_lanes *lanes = reading->lanes;

	reading->task = run->stack->task;
	reading->open = &reading->tasks[reading->task];
	reading->lane = &lanes->calls.lanes[reading->task];
	reading->outermost = run->stack->frames + 1;
	call_walk_visit(&reading->walk.calls, run,
			(struct call_visitor){ on_push, on_pop, on_other }, reading);
	lanes->busy_ns[reading->task] = run->stack->frames[0].children_ns;
}

static void widen_extent(struct page_lanes *lanes, const struct outline *outline)
{
	for (size_t task = 0; task < outline->lane_count; task++) {
		array_for_each(span, &outline->lanes[task]) {
			lanes->start_ns = MIN(lanes->start_ns, span->end_ns - span->duration_ns);
			lanes->end_ns = MAX(lanes->end_ns, span->end_ns);
		}
	}
}

void page_read_lanes(struct page_lanes *lanes, struct dump *dump)
{
	const struct session *session = dump->session;
	const struct trace_catalog *catalog = session->catalog;
	struct reading reading = { .lanes = lanes,
				   .names = session->names,
				   .tasks = must_calloc(catalog->task_count,
							sizeof(*reading.tasks)) };

	outline_open(&lanes->calls, catalog->task_count, CALL_SPANS);
	outline_open(&lanes->marks, catalog->task_count, MARK_SPANS);
	outline_open(&lanes->losses, catalog->task_count, MARK_SPANS);
	lanes->slowest = must_calloc(catalog->function_count, sizeof(*lanes->slowest));
	lanes->busy_ns = must_calloc(catalog->task_count, sizeof(*lanes->busy_ns));
	lanes->start_ns = UINT64_MAX;
	span_walk_open(
		&reading.walk, dump,
		(struct timeline_options){ .merged = catalog->switches_stacks, .clip = true });
	while (span_walk_next(&reading.walk))
		read_run(&reading);
	span_walk_close(&reading.walk, NULL);
	widen_extent(lanes, &lanes->calls);
	widen_extent(lanes, &lanes->marks);
	widen_extent(lanes, &lanes->losses);
	lanes->start_ns = MIN(lanes->start_ns, lanes->end_ns);
	for (uint32_t task = 0; task < catalog->task_count; task++)
		array_free(&reading.tasks[task].values);
	free(reading.tasks);
	bytes_free(&reading.text);
	bytes_free(&reading.part);
}

void page_free_lanes(struct page *page)
{
	struct page_lanes *lanes = &page->lanes;

	outline_close(&lanes->calls);
	outline_close(&lanes->marks);
	outline_close(&lanes->losses);
	for (uint32_t i = 0; i < page->dump->session->catalog->function_count; i++)
		free(lanes->slowest[i].span.text);
	free(lanes->slowest);
	free(lanes->busy_ns);
}
