/* --format=chrome: the JSON of Chrome's trace viewer, an object for each entry and each exit. */
#include <inttypes.h>

#include "format/allocation.h"
#include "user/base/clock.h"
#include "user/output/dump/spans.h"
#include "user/output/json.h"
#include "user/output/values.h"

/* Pieces that repeat are made once, and copied in whole blocks. */
#define PIECE_BYTES 48
#define HEAD_BYTES_LIMIT (4 * PIECE_BYTES)

struct piece {
	char text[PIECE_BYTES];
	size_t length;
};

struct label {
	char *text; /* "name":"f" */
	size_t length;
	char *place; /* in the source, as the first of the args; or NULL */
	size_t place_length;
};

struct chrome {
	struct span_walk walk;
	struct output *output;
	struct label *labels; /* of each function, once it is seen */
	uint64_t millisecond;
	struct piece start; /* of an object, up to the digits of that millisecond */
	const struct trace_task *task;
	struct piece ids; /* of that task */
	struct piece role_keys[SPAN_ROLES]; /* each up to the values themselves */
	bool in_args;
};

static inline char *put_piece(char *at, const struct piece *piece)
{
	return (char *)memcpy(at, piece->text, PIECE_BYTES) + piece->length;
}

/* As in uftrace, the first thread has no tid of its own. */
static void turn_to_task(struct chrome *chrome, const struct trace_task *task)
{
	char *at = put_decimal(put_literal(chrome->ids.text, "\",\"pid\":"), task->pid, 0);

	if (task->tid != task->pid)
		at = put_decimal(put_literal(at, ",\"tid\":"), task->tid, 0);
	chrome->ids.length = (size_t)(put_literal(at, ",") - chrome->ids.text);
	chrome->task = task;
}

static char *put_microseconds(char *at, struct chrome *chrome, uint64_t time_ns)
{
	const uint64_t millisecond = time_ns / NS_PER_MS;
	const uint32_t rest_ns = (uint32_t)(time_ns % NS_PER_MS);
	struct piece *start = &chrome->start;

	if (millisecond != chrome->millisecond) {
		char *end = put_literal(start->text, ",\n{\"ts\":");

		chrome->millisecond = millisecond;
		start->length = (size_t)((millisecond ? put_decimal(end, millisecond, 0) : end) -
					 start->text);
	}
	at = put_piece(at, start);
	at = millisecond ? put_three_digits(at, rest_ns / 1000) :
			   put_decimal(at, rest_ns / 1000, 0);
	return put_three_digits(put_literal(at, "."), rest_ns % 1000);
}

static inline void begin_object(struct chrome *chrome, uint64_t time_ns, char phase,
				const struct label *label)
{
	char *at = output_room(chrome->output, HEAD_BYTES_LIMIT + label->length);

	at = put_literal(put_microseconds(at, chrome, time_ns), ",\"ph\":\"");
	*at++ = phase;
	chrome->output->at = mempcpy(put_piece(at, &chrome->ids), label->text, label->length);
}

/* Perfetto drops an instant that has no tid. */
static void begin_instant(struct chrome *chrome, uint64_t time_ns, const struct label *label)
{
	begin_object(chrome, time_ns, 'i', label);
	if (chrome->task->tid == chrome->task->pid)
		output_format(chrome->output, ",\"tid\":%u", chrome->task->tid);
}

static inline void end_object(struct chrome *chrome)
{
	char *at = put_literal(output_room(chrome->output, 2), "}}");

	chrome->output->at = at - !chrome->in_args;
	chrome->in_args = false;
}

static void begin_argument(struct chrome *chrome, const char *name)
{
	output_text(chrome->output, chrome->in_args ? "," : ",\"args\":{");
	chrome->in_args = true;
	json_string(chrome->output, name);
	output_text(chrome->output, ":");
}

static void add_argument(struct chrome *chrome, const char *name, const char *text)
{
	begin_argument(chrome, name);
	json_string(chrome->output, text);
}

static void add_values(struct chrome *chrome, const struct event *owner)
{
	if (!span_format_values(&chrome->walk, owner))
		return;
	for (enum shape_role role = 0; role < SPAN_ROLES; role++) {
		const char *text = span_values(&chrome->walk, role);
		const size_t length = chrome->walk.texts[role].size;
		char *at;

		if (!text)
			continue;
		at = output_room(chrome->output, 2 * PIECE_BYTES + length * ESCAPED_BYTES_LIMIT);
		at = chrome->in_args ? put_literal(at, ",") : put_literal(at, ",\"args\":{");
		chrome->in_args = true;
		at = json_put_visible(put_piece(at, &chrome->role_keys[role]), text, length);
		chrome->output->at =
			role == SHAPE_ARGUMENTS ? put_literal(at, ")\"") : put_literal(at, "\"");
	}
}

/* The program's own calls, which are most, go without a category. */
static void make_label(struct chrome *chrome, uint32_t number)
{
	const struct dump *dump = chrome->walk.dump;
	const struct trace_function *function = &dump->session->catalog->functions[number];
	char *name = escaped_copy(dump->session->names[number].text, &json_escaping);
	char *place = format_source_line(function);
	struct label *label = &chrome->labels[number];

	if (dump->sample_period_ns || frame_kind_of(function) > FRAME_LIBRARY)
		label->text = must_format("\"name\":\"%s\",\"cat\":\"%s\"", name,
					  dump_category(dump, number));
	else
		label->text = must_format("\"name\":\"%s\"", name);
	label->length = strlen(label->text);
	free(name);
	if (!place)
		return;
	name = escaped_copy(place, &json_escaping);
	label->place = must_format(",\"args\":{\"srcline\":\"%s\"", name);
	label->place_length = strlen(label->place);
	free(name);
	free(place);
}

static inline const struct label *label_of(struct chrome *chrome, uint32_t function)
{
	if (!chrome->labels[function].text)
		make_label(chrome, function);
	return &chrome->labels[function];
}

static inline void finish_edge(struct chrome *chrome, const struct event *event, const char *edge)
{
	const char *remark = span_remark(&chrome->walk, event);

	if (span_has_values(&chrome->walk, event))
		add_values(chrome, event);
	if (remark)
		add_argument(chrome, edge, remark);
	end_object(chrome);
}

static inline void on_push(void *context, struct frame *frame)
{
	struct chrome *chrome = context;
	const struct label *label = label_of(chrome, frame->function);

	begin_object(chrome, frame->start_ns, 'B', label);
	if (label->place) {
		chrome->output->at = mempcpy(output_room(chrome->output, label->place_length),
					     label->place, label->place_length);
		chrome->in_args = true;
	}
	finish_edge(chrome, span_push_event(&chrome->walk), "began");
}

static inline void on_pop(void *context, const struct frame *frame, const struct event *event,
			  const struct call *stretch, const struct call *call)
{
	struct chrome *chrome = context;

	(void)stretch, (void)call;
	begin_object(chrome, event->time_ns, 'E', &chrome->labels[frame->function]);
	finish_edge(chrome, event, "ended");
}

static void print_mark(struct chrome *chrome, const struct event *mark)
{
	struct span_counter counters[SPAN_COUNTER_LIMIT];
	size_t count = span_counters(&chrome->walk, mark, counters);

	if (!count) {
		begin_instant(chrome, mark->time_ns, label_of(chrome, mark->value));
		add_values(chrome, mark);
		end_object(chrome);
		return;
	}
	begin_object(chrome, mark->time_ns, 'C', label_of(chrome, mark->value));
	/* A counter is its process's, unless an id tells it from others. */
	if (!span_counters_are_shared(&chrome->walk, mark))
		output_format(chrome->output, ",\"id\":\"%u\"", chrome->task->tid);
	for (size_t i = 0; i < count; i++) {
		begin_argument(chrome, counters[i].field->name);
		output_format(chrome->output, "%.17g", counters[i].value);
	}
	end_object(chrome);
}

static void on_other(void *context, const struct frame *top, const struct event *event)
{
	static char lost[] = "\"name\":\"LOST\",\"cat\":\"lost\"";
	struct chrome *chrome = context;

	(void)top;
	if (event->kind == EVENT_MARK &&
	    !mark_is_bookkeeping(chrome->walk.dump->session->catalog->functions, event->value)) {
		print_mark(chrome, event);
	} else if (event->kind == EVENT_LOST) {
		begin_instant(chrome, event->time_ns,
			      &(struct label){ lost, sizeof(lost) - 1, NULL, 0 });
		begin_argument(chrome, "events");
		output_format(chrome->output, "%u", event->value);
		end_object(chrome);
	}
}

static void print_name(struct chrome *chrome, const char *what)
{
	output_format(chrome->output,
		      "{\"ts\":0,\"ph\":\"M%.*s\"name\":\"%s\",\"args\":{\"name\":\"[%u] ",
		      (int)chrome->ids.length, chrome->ids.text, what, chrome->task->tid);
	output_escaped(chrome->output, chrome->task->name, &json_escaping);
	output_text(chrome->output, "\"}}");
}

/* Every task with events is named, so each later object can start with a comma. */
static void print_names(struct chrome *chrome)
{
	const struct session *session = chrome->walk.dump->session;
	const char *separator = "";

	for (uint32_t number = 0; number < session->catalog->task_count; number++) {
		if (!session_wants_task(session, number))
			continue;
		turn_to_task(chrome, &session->catalog->tasks[number]);
		output_text(chrome->output, separator);
		separator = ",\n";
		if (chrome->task->tid == chrome->task->pid) {
			print_name(chrome, "process_name");
			output_text(chrome->output, separator);
		}
		print_name(chrome, "thread_name");
	}
}

static void print_metadata(const struct dump *dump)
{
	struct output *output = dump->output;
	sentence_list notes = dump_notes(dump);

	output_text(output, "\n], \"displayTimeUnit\": \"ns\", \"metadata\": {\n"
			    "\"version\":\"weft " WEFT_VERSION "\",\n");
	if (dump->sample_period_ns)
		output_format(output, "\"sample_period_ns\":%" PRIu64 ",\n",
			      dump->sample_period_ns);
	array_for_each(note, &notes) {
		output_text(output, note == notes.items ? "\"notes\":[" : ",");
		json_string(output, *note);
	}
	output_text(output, notes.count ? "],\n\"recorded_time\":" : "\"recorded_time\":");
	json_string(output, session_info(dump->session, "recorded on") ?: "");
	output_text(output, ",\n\"command_line\":");
	json_string(output, session_info(dump->session, "cmdline") ?: "");
	output_text(output, "\n} }\n");
	sentences_free(&notes);
}

bool dump_chrome(struct dump *dump)
{
	const uint32_t function_count = dump->session->catalog->function_count;
	struct chrome chrome = { .output = dump->output,
				 .labels = must_calloc(function_count, sizeof(*chrome.labels)),
				 .millisecond = UINT64_MAX };

	for (enum shape_role role = 0; role < SPAN_ROLES; role++)
		chrome.role_keys[role].length =
			(size_t)snprintf(chrome.role_keys[role].text, PIECE_BYTES, "\"%s\":\"%s",
					 span_role_names[role], role == SHAPE_ARGUMENTS ? "(" : "");
	span_walk_open(&chrome.walk, dump,
		       (struct timeline_options){ .merged = true, .clip = true });
	output_text(dump->output, "{\"traceEvents\":[\n");
	print_names(&chrome);
	while (span_walk_next(&chrome.walk)) {
		if (chrome.task != span_task(&chrome.walk))
			turn_to_task(&chrome, span_task(&chrome.walk));
		call_walk_visit(&chrome.walk.calls, &chrome.walk.run,
				(struct call_visitor){ on_push, on_pop, on_other }, &chrome);
	}
	span_walk_close(&chrome.walk, NULL);
	print_metadata(dump);
	for (uint32_t i = 0; i < function_count; i++) {
		free(chrome.labels[i].text);
		free(chrome.labels[i].place);
	}
	free(chrome.labels);
	return true;
}
