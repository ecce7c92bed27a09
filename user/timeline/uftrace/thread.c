/* Reads a thread's records, and makes cleanly nested events of them. */
#include "user/timeline/uftrace/thread.h"

#include <string.h>
#include <sys/param.h>

#include "user/base/clock.h"

#define RECORD_MAGIC 5
#define DEPTH_MASK 1023u
/* When the next record must be searched for, one that is later than this is not believed. */
#define SEARCH_HORIZON_NS (3600 * NS_PER_SECOND)

enum record_kind {
	RECORD_ENTRY,
	RECORD_EXIT,
	RECORD_LOST,
	RECORD_EVENT,
};

struct record {
	uint64_t time_ns;
	uint64_t kind : 2;
	uint64_t has_payload : 1;
	uint64_t magic : 3;
	uint64_t depth : 10;
	uint64_t address : 48; /* or the id of an event, or the number of records that were lost */
};

static void flush(struct importer *importer)
{
	if (importer->batch_count)
		trace_stream_append(importer->batch_stream, importer->batch, importer->batch_count);
	importer->batch_count = 0;
}

static void switch_batch(struct thread *thread)
{
	struct importer *importer = thread->importer;

	flush(importer);
	if (!thread->stream)
		thread->stream = trace_stream_open(importer->folder.writer, thread->number);
	importer->batch_stream = thread->stream;
}

static inline void emit(struct thread *thread, uint64_t time_ns, uint32_t kind, uint32_t value)
{
	struct importer *importer = thread->importer;

	if (importer->batch_stream != thread->stream || !thread->stream ||
	    importer->batch_count == IMPORT_BATCH)
		switch_batch(thread);
	thread->last_ns = MAX(thread->last_ns, time_ns);
	importer->batch[importer->batch_count++] = (struct event){ thread->last_ns, kind, value };
}

static void emit_values(struct thread *thread)
{
	const struct values *values = &thread->importer->values;

	if (values->shape == NOT_NUMBERED)
		return;
	emit(thread, 0, EVENT_VALUES, values->shape);
	for (size_t i = 0; i < values->count; i++)
		emit(thread, 0, EVENT_WORD, values->words[i]);
}

void thread_emit(struct thread *thread, uint64_t time_ns, enum event_kind kind, uint32_t value,
		 bool with_values)
{
	emit(thread, time_ns, kind, value);
	if (with_values)
		emit_values(thread);
}

static inline struct open_call *top_of(const struct thread *thread)
{
	return thread->stack.count ? &thread->stack.items[thread->stack.count - 1] : NULL;
}

/* Ends the calls at @depth and deeper, whose exits were not recorded. */
static inline void end_calls(struct thread *thread, uint32_t depth, uint64_t time_ns, uint32_t kind)
{
	for (; thread->stack.count && top_of(thread)->depth >= depth; thread->stack.count--)
		emit(thread, time_ns, kind, 0);
}

void thread_unwind(struct thread *thread, uint64_t time_ns)
{
	end_calls(thread, 0, time_ns, EVENT_UNWIND);
}

void thread_copy_stack(const struct thread *thread, open_calls *copy)
{
	copy->count = 0;
	array_for_each(call, &thread->stack)
		array_push(copy, *call);
}

static void fill_cache(struct thread *thread, struct cached_address *cached, uint64_t address,
		       uint64_t time_ns)
{
	static const char *const forking[] = { "fork", "vfork", "_Fork", "daemon", "forkpty" };
	struct importer *importer = thread->importer;
	struct place place = sessions_locate(&importer->sessions, thread->space, address, time_ns);
	struct code_symbol *symbol = modules_function(
		&importer->modules,
		place.module ?: modules_get(&importer->modules, "[unknown]", ""), place.offset);

	if (symbol->number == NOT_NUMBERED)
		modules_add_function(&importer->modules, symbol,
				     symbol->type == 'P' ? sessions_target(&importer->sessions,
									   thread->space, symbol) :
							   NULL);
	*cached = (struct cached_address){ .address = address,
					   .space = thread->space,
					   .from_ns = place.from_ns,
					   .until_ns = place.until_ns,
					   .symbol = symbol,
					   .function = symbol->number };
	for (size_t i = 0; i < COUNT_OF(forking); i++)
		cached->forks |= !strcmp(symbol->name, forking[i]);
}

static inline struct cached_address *slot_for(const struct thread *thread, struct record record)
{
	uint64_t hash = (record.address ^ (uintptr_t)thread->space) * UINT64_C(0x9e3779b97f4a7c15);

	return &thread->importer->cache[hash >> (64 - ADDRESS_CACHE_BITS)];
}

static inline bool holds(const struct cached_address *cached, const struct thread *thread,
			 struct record record)
{
	return cached->address == record.address && cached->space == thread->space &&
	       record.time_ns >= cached->from_ns && record.time_ns < cached->until_ns;
}

static const struct cached_address *resolve(struct thread *thread, struct record record)
{
	struct cached_address *cached = slot_for(thread, record);

	if (!holds(cached, thread, record))
		fill_cache(thread, cached, record.address, record.time_ns);
	return cached;
}

/* A record has only the low bits of its depth. It is at most one below the last. */
static inline uint32_t full_depth(const struct thread *thread, struct record record)
{
	uint32_t deepest = thread->stack.count ? top_of(thread)->depth + 1 : 0;
	uint32_t rise = (deepest - record.depth) & DEPTH_MASK;

	return rise <= deepest ? deepest - rise : record.depth;
}

static inline void enter(struct thread *thread, struct record record,
			 const struct cached_address *called)
{
	uint32_t depth = full_depth(thread, record);

	end_calls(thread, depth, record.time_ns, EVENT_CLOSE);
	array_push(&thread->stack, (struct open_call){ called->function, depth });
	emit(thread, record.time_ns, EVENT_ENTRY, called->function);
	if (called->forks) {
		struct fork_call call = { .pid = thread->about.pid, .time_ns = record.time_ns };

		thread_copy_stack(thread, &call.stack);
		array_push(&thread->importer->fork_calls, call);
	}
}

/* Returns whether the exit has become an event. */
static bool leave_unevenly(struct thread *thread, struct record record,
			   const struct cached_address *called, uint32_t depth)
{
	bool lands = strstr(called->symbol->name, "setjmp");
	const struct open_call *top;

	end_calls(thread, depth + !lands, record.time_ns, lands ? EVENT_UNWIND : EVENT_CLOSE);
	top = top_of(thread);
	if (top && top->depth == depth && top->function == called->function) {
		thread->stack.count--;
	} else if (!top && thread->forked && !lands) {
		emit(thread, record.time_ns, EVENT_INHERIT, called->function);
	} else {
		end_calls(thread, depth, record.time_ns, EVENT_CLOSE);
		if (!lands)
			folder_lacks(&thread->importer->folder,
				     "calls whose entries uftrace did not record are left out");
		return false;
	}
	emit(thread, record.time_ns, EVENT_EXIT, 0);
	return true;
}

static inline bool leave(struct thread *thread, struct record record,
			 const struct cached_address *called)
{
	const struct open_call *top = top_of(thread);

	if (!top || (top->depth & DEPTH_MASK) != record.depth || top->function != called->function)
		return leave_unevenly(thread, record, called, full_depth(thread, record));
	thread->stack.count--;
	emit(thread, record.time_ns, EVENT_EXIT, 0);
	return true;
}

/* The oldest call of fork in the parent that fits the child's first record, which is its exit. */
static void claim_fork_call(struct thread *thread, struct record record, uint32_t function)
{
	array_for_each(call, &thread->importer->fork_calls) {
		const struct open_call *top =
			call->stack.count ? &call->stack.items[call->stack.count - 1] : NULL;

		if (top && call->pid == thread->about.parent_pid &&
		    call->time_ns <= record.time_ns && top->depth == record.depth &&
		    top->function == function) {
			array_free(&thread->inheritance);
			thread->inheritance = call->stack;
			call->stack = (open_calls){ 0 };
			return;
		}
	}
}

static void inherit(struct thread *thread, struct record record, uint32_t function)
{
	uint32_t depth_limit = record.kind == RECORD_EVENT ?
				       UINT32_MAX :
				       (uint32_t)record.depth + (record.kind == RECORD_EXIT);

	thread->started = true;
	if (!thread->inheritance.count)
		claim_fork_call(thread, record, function);
	array_for_each(call, &thread->inheritance) {
		if (call->depth >= depth_limit && depth_limit < DEPTH_MASK)
			break;
		array_push(&thread->stack, *call);
		emit(thread, record.time_ns, EVENT_INHERIT, call->function);
	}
}

/*
 * Whether a record starts @offset bytes on, or the file ends there. One that counts lost
 * records has no time to know it by, so it is believed only where there is no @horizon_ns.
 */
static bool record_follows(struct thread *thread, size_t offset, uint64_t horizon_ns)
{
	struct record next;

	if (!input_has(&thread->input, offset + sizeof(next)))
		return thread->input.left >= offset;
	memcpy(&next, thread->input.at + offset, sizeof(next));
	if (next.magic != RECORD_MAGIC || next.kind == RECORD_LOST)
		return next.magic == RECORD_MAGIC && horizon_ns == UINT64_MAX;
	return next.time_ns + NS_PER_SECOND >= thread->last_ns && next.time_ns <= horizon_ns;
}

static void skip_values(struct thread *thread)
{
	size_t size = 0;

	while (size <= LAYOUT_BYTES_LIMIT && size < thread->input.left &&
	       !record_follows(thread, size, thread->last_ns + SEARCH_HORIZON_NS))
		size += 8;
	if (size + sizeof(struct record) > thread->input.left && thread->input.ended)
		size = thread->input.left;
	input_skip(&thread->input, size);
	folder_lacks(&thread->importer->folder,
		     "values that do not fit what uftrace's folder says of them are left out");
}

static void read_values(struct thread *thread, struct record record, struct code_symbol *symbol,
			bool wanted)
{
	struct importer *importer = thread->importer;
	const struct layout *layout = layouts_get(
		&importer->layouts, symbol, record.kind == RECORD_ENTRY ? SIDE_ENTRY : SIDE_EXIT);
	struct payload payload = { .space = thread->space, .time_ns = record.time_ns };
	ssize_t size = -1;

	input_has(&thread->input, LAYOUT_BYTES_LIMIT + 2 * sizeof(record));
	payload.data = thread->input.at;
	payload.available = MIN(thread->input.left, LAYOUT_BYTES_LIMIT);
	if (layout)
		size = layout_decode(&importer->layouts, layout, &payload, &importer->values);
	if (size < 0 && layout && thread->input.left < sizeof(record)) {
		input_close(&thread->input, "is cut short");
	} else if (size < 0 || !record_follows(thread, size, UINT64_MAX)) {
		skip_values(thread);
	} else {
		input_skip(&thread->input, size);
		if (wanted)
			emit_values(thread);
	}
}

/* Its payload is a length and that many bytes, padded to eight. */
static void read_event(struct thread *thread, struct record record)
{
	struct importer *importer = thread->importer;
	struct input *input = &thread->input;
	size_t padded = 0;
	uint16_t size = 0;
	uint32_t function;

	if (!thread->started && thread->inheritance.count)
		inherit(thread, record, NOT_NUMBERED);
	if (record.has_payload) {
		if (input_has(input, sizeof(size)))
			memcpy(&size, input->at, sizeof(size));
		padded = roundup(sizeof(size) + size, 8);
	}
	if (!input_has(input, padded)) {
		input_close(input, "is cut short");
		return;
	}
	function = marks_decode(&importer->marks, record.address,
				size ? input->at + sizeof(size) : NULL, size, &importer->values);
	input_skip(input, padded);
	thread_emit(thread, record.time_ns, EVENT_MARK, function, true);
}

static void follow_exec(struct thread *thread, uint64_t time_ns)
{
	while (thread->space && thread->space->next && thread->space->next->start_ns <= time_ns) {
		thread->space = thread->space->next;
		thread_unwind(thread, thread->space->start_ns);
		thread->forked = false;
	}
	thread->exec_ns =
		thread->space && thread->space->next ? thread->space->next->start_ns : UINT64_MAX;
}

static inline void read_call(struct thread *thread, struct record record)
{
	const struct cached_address *called = resolve(thread, record);
	bool emitted = true;

	if (!thread->started && thread->forked)
		inherit(thread, record, called->function);
	thread->started = true;
	if (record.kind == RECORD_ENTRY)
		enter(thread, record, called);
	else
		emitted = leave(thread, record, called);
	if (record.has_payload)
		read_values(thread, record, called->symbol, emitted);
}

/* Takes entries and exits that nest as they should and have no values: nearly all there are. */
static void read_plain_calls(struct thread *thread, uint64_t until_ns)
{
	struct importer *importer = thread->importer;
	struct open_call *top = top_of(thread);
	struct event *event = importer->batch + importer->batch_count;
	size_t limit = MIN(thread->input.left / sizeof(struct record),
			   IMPORT_BATCH - importer->batch_count);
	uint64_t last_ns = thread->last_ns;
	size_t taken;

	if (!top || !limit || importer->batch_stream != thread->stream)
		return;
	for (taken = 0; taken < limit; taken++, event++) {
		const struct cached_address *called;
		struct record record;

		memcpy(&record, thread->input.at + taken * sizeof(record), sizeof(record));
		called = slot_for(thread, record);
		if (record.magic != RECORD_MAGIC || record.has_payload ||
		    record.time_ns < last_ns || record.time_ns >= until_ns ||
		    !holds(called, thread, record) || called->forks)
			break;
		if (record.kind == RECORD_ENTRY && record.depth == top->depth + 1 &&
		    top + 1 < thread->stack.items + thread->stack.capacity) {
			*++top = (struct open_call){ called->function, record.depth };
			*event = (struct event){ record.time_ns, EVENT_ENTRY, called->function };
		} else if (record.kind == RECORD_EXIT && record.depth == top->depth &&
			   called->function == top->function && top > thread->stack.items) {
			top--;
			*event = (struct event){ record.time_ns, EVENT_EXIT, 0 };
		} else {
			break;
		}
		last_ns = record.time_ns;
	}
	input_skip(&thread->input, taken * sizeof(struct record));
	importer->batch_count += taken;
	thread->stack.count = (size_t)(top - thread->stack.items) + 1;
	thread->last_ns = last_ns;
}

void thread_advance(struct thread *thread, uint64_t until_ns)
{
	struct input *input = &thread->input;
	struct record record;

	while (input_has(input, sizeof(record))) {
		memcpy(&record, input->at, sizeof(record));
		if (record.magic != RECORD_MAGIC || record.time_ns > INT64_MAX) {
			input_close(input, "has bytes that are no record");
			return;
		}
		if (record.time_ns >= until_ns)
			return;
		input_skip(input, sizeof(record));
		if (record.time_ns >= thread->exec_ns)
			follow_exec(thread, record.time_ns);
		if (record.kind <= RECORD_EXIT)
			read_call(thread, record);
		else if (record.kind == RECORD_EVENT)
			read_event(thread, record);
		else
			emit(thread, thread->last_ns ?: thread->about.start_ns, EVENT_LOST,
			     MAX(MIN(record.address, UINT32_MAX), 1));
		read_plain_calls(thread, MIN(MIN(until_ns, thread->exec_ns), INT64_MAX));
	}
	input_close(input, input->left ? "is cut short" : NULL);
}

void thread_finish(struct thread *thread)
{
	thread_advance(thread, UINT64_MAX);
	flush(thread->importer);
	if (thread->stream)
		trace_stream_close(thread->stream);
	thread->stream = NULL;
	array_free(&thread->stack);
	array_free(&thread->inheritance);
}
