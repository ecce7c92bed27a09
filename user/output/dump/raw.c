/* weft dump with no format: a line for each event, one task after the other. */
#include <inttypes.h>

#include "user/output/dump/spans.h"

#define LINE_BYTES_LIMIT (4 * PUT_BYTES_LIMIT) /* beside the name */

struct raw {
	struct span_walk walk;
	struct output *output;
	uint64_t offset; /* of the next bytes that --debug shows */
	char task[sizeof(" 4294967295: [")]; /* what follows the time in each line */
	size_t task_length;
};

struct label {
	char text[sizeof("suspend] ")];
	uint8_t length;
};

#define LABEL(name)                              \
	{                                        \
		name "] ", sizeof(name "] ") - 1 \
	}

static const struct label kind_labels[EVENT_KINDS] = {
	[EVENT_ENTRY] = LABEL("entry"),	    [EVENT_RESUME] = LABEL("resume"),
	[EVENT_INHERIT] = LABEL("inherit"), [EVENT_EXIT] = LABEL("exit "),
	[EVENT_UNWIND] = LABEL("unwind"),   [EVENT_CLOSE] = LABEL("close"),
	[EVENT_SUSPEND] = LABEL("suspend"), [EVENT_LOST] = LABEL("lost "),
	[EVENT_MARK] = LABEL("event"),	    [EVENT_CALLER] = LABEL("caller"),
};

static const struct label role_labels[SPAN_ROLES] = {
	[SHAPE_ARGUMENTS] = LABEL("args "),
	[SHAPE_RESULT] = LABEL("retval"),
	[SHAPE_DETAILS] = LABEL("data "),
	[SHAPE_CALL_SITE] = LABEL("site "),
};

/* Copies of a fixed size are a few instructions. The rest of the line overwrites what is spare. */
static inline char *begin_line(struct raw *raw, uint64_t time_ns, const struct label *label,
			       size_t more)
{
	char *at = put_seconds(output_room(raw->output, LINE_BYTES_LIMIT + more), time_ns, 0);

	at = (char *)memcpy(at, raw->task, sizeof(raw->task)) + raw->task_length;
	return (char *)memcpy(at, label->text, sizeof(label->text)) + label->length;
}

/* The file has no bytes for one event, so these are those of its struct event. */
static void print_bytes(struct raw *raw, const struct event *event)
{
	const struct event *const end = raw->walk.run.events + raw->walk.run.count;

	do {
		const uint8_t *bytes = (const uint8_t *)event;

		output_format(raw->output, " <%016" PRIx64 ">:", raw->offset);
		for (size_t i = 0; i < sizeof(*event); i++)
			output_format(raw->output, i == 8 ? "  %02x" : " %02x", bytes[i]);
		output_text(raw->output, "\n");
		raw->offset += sizeof(*event);
	} while (++event < end && event_is_attached(event->kind));
}

static void print_values(struct raw *raw, const struct event *event)
{
	for (enum shape_role role = 0; role < SPAN_ROLES; role++) {
		const char *text = span_values(&raw->walk, role);
		const size_t length = raw->walk.texts[role].size;
		char *at;

		if (!text)
			continue;
		at = begin_line(raw, event->time_ns, &role_labels[role], length);
		raw->output->at = put_literal(mempcpy(at, text, length), "\n");
	}
}

static inline void end_event(struct raw *raw, const struct event *event, char *at)
{
	raw->output->at = put_literal(at, "\n");
	if (span_format_values(&raw->walk, event))
		print_values(raw, event);
	if (raw->walk.dump->options->dump.hex)
		print_bytes(raw, event);
}

static void print_event(struct raw *raw, const struct event *event, uint32_t function,
			const struct frame *frame)
{
	const struct session *session = raw->walk.dump->session;
	const struct function_name *name = &session->names[function];
	char *at = begin_line(raw, event->time_ns, &kind_labels[event->kind], name->length);

	at = put_literal(mempcpy(at, name->text, name->length), "(");
	at = put_literal(put_hex(at, session->catalog->functions[function].address, 0),
			 ") depth: ");
	end_event(raw, event,
		  put_decimal(at, (size_t)(frame - raw->walk.run.stack->frames) - 1, 0));
}

/* What the walk makes up, at the ends of the range and of a task, is no record. */
static void on_push(void *context, struct frame *frame)
{
	struct raw *raw = context;
	const struct event *event = span_push_event(&raw->walk);

	if (event->time_ns >= raw->walk.dump->session->start_ns)
		print_event(raw, event, frame->function, frame);
}

static void on_pop(void *context, const struct frame *frame, const struct event *event,
		   const struct call *stretch, const struct call *call)
{
	struct raw *raw = context;

	(void)stretch, (void)call;
	if (!raw->walk.run.closing)
		print_event(raw, event, frame->function, frame);
}

static void on_other(void *context, const struct frame *top, const struct event *event)
{
	struct raw *raw = context;
	char *at;

	if (event->kind == EVENT_LOST) {
		at = begin_line(raw, event->time_ns, &kind_labels[EVENT_LOST], 0);
		end_event(raw, event, put_literal(put_decimal(at, event->value, 0), " events"));
	} else if (event->kind == EVENT_MARK || event->kind == EVENT_CALLER) {
		print_event(raw, event, event->value, top + 1);
	}
}

static void print_header(const struct dump *dump)
{
	const struct trace_catalog *catalog = dump->session->catalog;

	output_format(dump->output,
		      "weft file header: modules       = %u\n"
		      "weft file header: functions     = %u\n"
		      "weft file header: tasks         = %u\n",
		      catalog->module_count - 1, catalog->function_count - 1, catalog->task_count);
	if (dump->sample_period_ns)
		output_format(dump->output, "weft file header: sample period = %" PRIu64 " ns\n",
			      dump->sample_period_ns);
	output_text(dump->output, "\n");
}

bool dump_raw(struct dump *dump)
{
	struct raw raw = { .output = dump->output };
	const struct trace_task *task = NULL;

	print_header(dump);
	span_walk_open(&raw.walk, dump, (struct timeline_options){ .clip = false });
	while (span_walk_next(&raw.walk)) {
		if (task != span_task(&raw.walk)) {
			task = span_task(&raw.walk);
			raw.offset = 0;
			raw.task_length =
				(size_t)snprintf(raw.task, sizeof(raw.task), " %6u: [", task->tid);
			output_format(dump->output, "reading task %u\n", task->tid);
		}
		call_walk_visit(&raw.walk.calls, &raw.walk.run,
				(struct call_visitor){ on_push, on_pop, on_other }, &raw);
	}
	span_walk_close(&raw.walk, NULL);
	dump_print_notes(dump, "note: ", "\n", &plain_escaping);
	return true;
}
