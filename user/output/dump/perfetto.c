/*
 * --format=perfetto: Perfetto's own protobuf. Each task is a sequence of packets, with its own
 * interned names and a clock that counts from the packet before.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "format/allocation.h"
#include "user/base/hash.h"
#include "user/output/dump/perfetto_batches.h"
#include "user/output/dump/protobuf.h"
#include "user/output/dump/spans.h"

/* clang-format off */
enum {
	PACKET_CLOCKS = 6, PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11,
	PACKET_INTERNED = 12, PACKET_FLAGS = 13, PACKET_CLOCK_ID = 58,
	PACKET_DEFAULTS = 59, PACKET_TRACK = 60,
	STATE_CLEARED = 1, STATE_NEEDED = 2,

	DEFAULTS_EVENT = 11, DEFAULTS_CLOCK_ID = 58,
	CLOCKS_CLOCK = 1, CLOCKS_PRIMARY = 2,
	READING_CLOCK_ID = 1, READING_TIME = 2, READING_IS_INCREMENTAL = 3,
	MONOTONIC_CLOCK = 3, SEQUENCE_CLOCK = 64,

	TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
	PROCESS_PID = 1, PROCESS_NAME = 6, THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5,
	COUNTER_UNIT_NAME = 6,

	SLICE_CATEGORY_ID = 3, SLICE_ANNOTATION = 4, SLICE_TYPE = 9, SLICE_NAME_ID = 10,
	SLICE_TRACK = 11, SLICE_NAME = 23, SLICE_SOURCE_ID = 34, SLICE_COUNTER = 44,
	TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3, TYPE_COUNTER = 4,
	ANNOTATION_NUMBER = 3, ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10,

	INTERNED_CATEGORY = 1, INTERNED_NAME = 2, INTERNED_SOURCE = 4,
	ENTRY_ID = 1, ENTRY_TEXT = 2, SOURCE_FUNCTION = 3, SOURCE_LINE = 4,
};
/* clang-format on */

/* The upper half of a track's uuid. */
enum track_kind {
	TRACK_OF_PROCESS = 1,
	TRACK_OF_THREAD,
	TRACK_OF_COUNTER,
	TRACK_OF_NOTES
};

struct counter_track {
	char *key;
	uint64_t uuid;
	UT_hash_handle hh;
};

struct perfetto {
	struct span_walk walk;
	const struct session *session;
	struct bytes packets;
	struct batches batches;
	size_t packet, event; /* where the open messages start */
	uint32_t sequence; /* the task's number plus 1 */
	uint64_t time_ns; /* of the sequence's last packet */
	uint32_t *named_in; /* for each function, the last sequence that has its name */
	uint32_t categories; /* a bit for each that the sequence has */
	struct counter_track *counters;
};

static uint64_t uuid_of(enum track_kind kind, uint32_t number)
{
	return (uint64_t)kind << 32 | number;
}

static void begin_packet(struct perfetto *perfetto, unsigned flags)
{
	if (perfetto->packets.size >= BATCH_BYTES)
		batches_add(&perfetto->batches, &perfetto->packets);
	perfetto->packet = proto_begin(&perfetto->packets, TRACE_PACKET);
	proto_number(&perfetto->packets, PACKET_SEQUENCE, perfetto->sequence);
	if (flags)
		proto_number(&perfetto->packets, PACKET_FLAGS, flags);
}

/* Ends a packet whose last field is the message that starts at @inner. */
static void end_packet(struct perfetto *perfetto, size_t inner)
{
	proto_end(&perfetto->packets, inner);
	proto_end(&perfetto->packets, perfetto->packet);
}

static size_t begin_track(struct perfetto *perfetto, uint64_t uuid)
{
	size_t track;

	begin_packet(perfetto, 0);
	track = proto_begin(&perfetto->packets, PACKET_TRACK);
	proto_number(&perfetto->packets, TRACK_UUID, uuid);
	return track;
}

static void describe_task(struct perfetto *perfetto, uint32_t number)
{
	const struct trace_task *task = &perfetto->session->catalog->tasks[number];
	struct bytes *packets = &perfetto->packets;
	size_t track = begin_track(perfetto, uuid_of(TRACK_OF_PROCESS, task->pid));
	size_t inner = proto_begin(packets, TRACK_PROCESS);

	proto_number(packets, PROCESS_PID, task->pid);
	if (task->tid == task->pid)
		proto_string(packets, PROCESS_NAME, task->name);
	proto_end(packets, inner);
	end_packet(perfetto, track);

	track = begin_track(perfetto, uuid_of(TRACK_OF_THREAD, task->tid));
	inner = proto_begin(packets, TRACK_THREAD);
	proto_number(packets, THREAD_PID, task->pid);
	proto_number(packets, THREAD_TID, task->tid);
	proto_string(packets, THREAD_NAME, task->name);
	proto_end(packets, inner);
	end_packet(perfetto, track);
}

static void add_reading(struct perfetto *perfetto, unsigned clock)
{
	const size_t reading = proto_begin(&perfetto->packets, CLOCKS_CLOCK);

	proto_number(&perfetto->packets, READING_CLOCK_ID, clock);
	proto_number(&perfetto->packets, READING_TIME, perfetto->time_ns);
	if (clock == SEQUENCE_CLOCK)
		proto_number(&perfetto->packets, READING_IS_INCREMENTAL, true);
	proto_end(&perfetto->packets, reading);
}

/* All sequences start at one time, since readings of the trace's clock may not go back. */
static void begin_sequence(struct perfetto *perfetto, uint32_t sequence, uint64_t track)
{
	struct bytes *packets = &perfetto->packets;
	size_t defaults, inner;

	perfetto->sequence = sequence;
	perfetto->time_ns = perfetto->session->catalog->first_ns;
	perfetto->categories = 0;
	begin_packet(perfetto, STATE_CLEARED);
	defaults = proto_begin(packets, PACKET_DEFAULTS);
	proto_number(packets, DEFAULTS_CLOCK_ID, SEQUENCE_CLOCK);
	inner = proto_begin(packets, DEFAULTS_EVENT);
	proto_number(packets, SLICE_TRACK, track);
	proto_end(packets, inner);
	proto_end(packets, defaults);
	inner = proto_begin(packets, PACKET_CLOCKS);
	add_reading(perfetto, MONOTONIC_CLOCK);
	add_reading(perfetto, SEQUENCE_CLOCK);
	proto_number(packets, CLOCKS_PRIMARY, MONOTONIC_CLOCK);
	end_packet(perfetto, inner);
}

/* Starts the entry in the table @field, which the caller ends. */
static size_t begin_entry(struct bytes *packets, unsigned field, uint64_t id, const char *text)
{
	const size_t entry = proto_begin(packets, field);

	proto_number(packets, ENTRY_ID, id);
	proto_string(packets, ENTRY_TEXT, text);
	return entry;
}

static void intern(struct perfetto *perfetto, uint32_t number)
{
	const struct trace_function *function = &perfetto->session->catalog->functions[number];
	const char *name = perfetto->session->names[number].text;
	const enum frame_kind kind = frame_kind_of(function);
	struct bytes *packets = &perfetto->packets;
	size_t interned, source;

	perfetto->named_in[number] = perfetto->sequence;
	begin_packet(perfetto, STATE_NEEDED);
	interned = proto_begin(packets, PACKET_INTERNED);
	proto_end(packets, begin_entry(packets, INTERNED_NAME, number + 1, name));
	if (!(perfetto->categories & 1u << kind))
		proto_end(packets, begin_entry(packets, INTERNED_CATEGORY, kind + 1,
					       dump_category(perfetto->walk.dump, number)));
	perfetto->categories |= 1u << kind;
	if (*function->source) {
		source = begin_entry(packets, INTERNED_SOURCE, number + 1, function->source);
		proto_string(packets, SOURCE_FUNCTION, name);
		proto_number(packets, SOURCE_LINE, function->line);
		proto_end(packets, source);
	}
	end_packet(perfetto, interned);
}

/* The time comes last, so that what is the same from call to call compresses as one run. */
static void begin_event(struct perfetto *perfetto, unsigned type)
{
	begin_packet(perfetto, STATE_NEEDED);
	perfetto->event = proto_begin(&perfetto->packets, PACKET_EVENT);
	proto_number(&perfetto->packets, SLICE_TYPE, type);
}

static void end_event(struct perfetto *perfetto, uint64_t time_ns)
{
	time_ns = MAX(time_ns, perfetto->time_ns);
	proto_end(&perfetto->packets, perfetto->event);
	proto_number(&perfetto->packets, PACKET_TIME, time_ns - perfetto->time_ns);
	proto_end(&perfetto->packets, perfetto->packet);
	perfetto->time_ns = time_ns;
}

static void begin_named_event(struct perfetto *perfetto, unsigned type, uint32_t number)
{
	const struct trace_function *function = &perfetto->session->catalog->functions[number];

	if (perfetto->named_in[number] != perfetto->sequence)
		intern(perfetto, number);
	begin_event(perfetto, type);
	proto_number(&perfetto->packets, SLICE_CATEGORY_ID, frame_kind_of(function) + 1);
	proto_number(&perfetto->packets, SLICE_NAME_ID, number + 1);
	if (*function->source)
		proto_number(&perfetto->packets, SLICE_SOURCE_ID, number + 1);
}

static void annotate(struct perfetto *perfetto, const char *name, const char *text)
{
	size_t annotation;

	if (!text)
		return;
	annotation = proto_begin(&perfetto->packets, SLICE_ANNOTATION);
	proto_string(&perfetto->packets, ANNOTATION_NAME, name);
	proto_string(&perfetto->packets, ANNOTATION_TEXT, text);
	proto_end(&perfetto->packets, annotation);
}

static void end_with_values(struct perfetto *perfetto, const struct event *owner)
{
	if (span_format_values(&perfetto->walk, owner))
		for (enum shape_role role = 0; role < SPAN_ROLES; role++)
			annotate(perfetto, span_role_names[role],
				 span_values(&perfetto->walk, role));
	end_event(perfetto, owner->time_ns);
}

static void on_push(void *context, struct frame *frame)
{
	struct perfetto *perfetto = context;
	const struct event *event = span_push_event(&perfetto->walk);

	begin_named_event(perfetto, TYPE_BEGIN, frame->function);
	annotate(perfetto, "began", span_remark(&perfetto->walk, event));
	end_with_values(perfetto, event);
}

static void on_pop(void *context, const struct frame *frame, const struct event *event,
		   const struct call *stretch, const struct call *call)
{
	struct perfetto *perfetto = context;

	(void)frame, (void)stretch, (void)call;
	begin_event(perfetto, TYPE_END);
	annotate(perfetto, "ended", span_remark(&perfetto->walk, event));
	end_with_values(perfetto, event);
}

static uint64_t counter_uuid(struct perfetto *perfetto, const struct event *mark,
			     const struct value_field *field)
{
	const struct trace_task *task = span_task(&perfetto->walk);
	const uint64_t parent = span_counters_are_shared(&perfetto->walk, mark) ?
					uuid_of(TRACK_OF_PROCESS, task->pid) :
					uuid_of(TRACK_OF_THREAD, task->tid);
	char *key = must_format("%" PRIx64 " %s %s", parent,
				perfetto->session->names[mark->value].text, field->name);
	struct counter_track *counter;
	size_t track, inner;

	HASH_FIND_STR(perfetto->counters, key, counter);
	if (counter) {
		free(key);
		return counter->uuid;
	}
	counter = must_calloc(1, sizeof(*counter));
	counter->key = key;
	counter->uuid = uuid_of(TRACK_OF_COUNTER, HASH_COUNT(perfetto->counters));
	HASH_ADD_STR(perfetto->counters, key, counter);
	track = begin_track(perfetto, counter->uuid);
	proto_number(&perfetto->packets, TRACK_PARENT, parent);
	proto_string(&perfetto->packets, TRACK_NAME, strchr(key, ' ') + 1);
	inner = proto_begin(&perfetto->packets, TRACK_COUNTER);
	if (*field->text)
		proto_string(&perfetto->packets, COUNTER_UNIT_NAME, field->text);
	proto_end(&perfetto->packets, inner);
	end_packet(perfetto, track);
	return counter->uuid;
}

static void free_counter(struct counter_track *counter)
{
	free(counter->key);
	free(counter);
}

static void add_mark(struct perfetto *perfetto, const struct event *mark)
{
	struct span_counter counters[SPAN_COUNTER_LIMIT];
	const size_t count = span_counters(&perfetto->walk, mark, counters);

	for (size_t i = 0; i < count; i++) {
		const uint64_t track = counter_uuid(perfetto, mark, counters[i].field);

		begin_event(perfetto, TYPE_COUNTER);
		proto_number(&perfetto->packets, SLICE_TRACK, track);
		proto_double(&perfetto->packets, SLICE_COUNTER, counters[i].value);
		end_event(perfetto, mark->time_ns);
	}
	if (count)
		return;
	begin_named_event(perfetto, TYPE_INSTANT, mark->value);
	end_with_values(perfetto, mark);
}

static void add_loss(struct perfetto *perfetto, const struct event *loss)
{
	size_t annotation;

	begin_event(perfetto, TYPE_INSTANT);
	proto_string(&perfetto->packets, SLICE_NAME, "LOST");
	annotation = proto_begin(&perfetto->packets, SLICE_ANNOTATION);
	proto_string(&perfetto->packets, ANNOTATION_NAME, "events");
	proto_number(&perfetto->packets, ANNOTATION_NUMBER, loss->value);
	proto_end(&perfetto->packets, annotation);
	end_event(perfetto, loss->time_ns);
}

static void on_other(void *context, const struct frame *top, const struct event *event)
{
	const struct perfetto *perfetto = context;

	(void)top;
	if (event->kind == EVENT_MARK &&
	    !mark_is_bookkeeping(perfetto->session->catalog->functions, event->value))
		add_mark(context, event);
	else if (event->kind == EVENT_LOST)
		add_loss(context, event);
}

/* They stand at the start of the range, on a track of their own. */
static void add_notes(struct perfetto *perfetto)
{
	const uint64_t uuid = uuid_of(TRACK_OF_NOTES, 0);
	sentence_list notes = dump_notes(perfetto->walk.dump);
	size_t track;

	begin_sequence(perfetto, perfetto->session->catalog->task_count + 1, uuid);
	if (notes.count) {
		track = begin_track(perfetto, uuid);
		proto_string(&perfetto->packets, TRACK_NAME, "weft notes");
		end_packet(perfetto, track);
	}
	array_for_each(note, &notes) {
		begin_event(perfetto, TYPE_INSTANT);
		proto_string(&perfetto->packets, SLICE_NAME, *note);
		end_event(perfetto, perfetto->session->start_ns);
	}
	sentences_free(&notes);
}

bool dump_perfetto(struct dump *dump)
{
	struct perfetto perfetto = {
		.session = dump->session,
		.batches.output = dump->output,
		.named_in = must_calloc(dump->session->catalog->function_count, sizeof(uint32_t)),
	};

	span_walk_open(&perfetto.walk, dump, (struct timeline_options){ .clip = true });
	while (span_walk_next(&perfetto.walk)) {
		const uint32_t task = perfetto.walk.run.stack->task;

		if (perfetto.sequence != task + 1) {
			begin_sequence(&perfetto, task + 1,
				       uuid_of(TRACK_OF_THREAD, span_task(&perfetto.walk)->tid));
			describe_task(&perfetto, task);
		}
		call_walk_visit(&perfetto.walk.calls, &perfetto.walk.run,
				(struct call_visitor){ on_push, on_pop, on_other }, &perfetto);
	}
	span_walk_close(&perfetto.walk, NULL);
	add_notes(&perfetto);
	batches_add(&perfetto.batches, &perfetto.packets);
	batches_finish(&perfetto.batches);
	hash_destroy(perfetto.counters, free_counter);
	bytes_free(&perfetto.packets);
	free(perfetto.named_in);
	return true;
}
