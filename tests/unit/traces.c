/* Makes traces in memory. */
#include "tests/unit/traces.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "format/writer.h"

void collect_events(void *list, const struct event *events, size_t count)
{
	array_append((event_list *)list, events, count);
}

uint32_t random_below(uint32_t limit)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return (uint32_t)nrand48(state) % limit;
}

event_list random_events(struct event_mix mix)
{
	event_list events = { 0 };
	uint64_t time_ns = START_NS;
	size_t depth = 0;

	while (events.count < mix.count || (mix.plain && depth)) {
		uint32_t kind = random_below(2) ? EVENT_ENTRY : EVENT_EXIT;

		if (!mix.plain && !random_below(20))
			kind = random_below(EVENT_LOST + 1);
		if (events.count >= mix.count)
			kind = EVENT_EXIT;
		if (events.count < mix.dive || (event_pops(kind) && !depth))
			kind = EVENT_ENTRY;
		time_ns += 10 * (uint64_t)(1 + random_below(random_below(16) ? 4 : 600));
		depth += event_pushes(kind) - event_pops(kind);
		array_push(&events,
			   (struct event){ time_ns, kind,
					   event_pops(kind) ? 0 : random_below(mix.functions) });
	}
	return events;
}

static void add_functions(struct trace_writer *writer, const struct trace_recipe *recipe)
{
	trace_writer_add_module(writer, &(struct trace_module){ "/bin/demo", "" });
	trace_writer_add_module(writer, &(struct trace_module){ "/lib/libc.so.6", "" });
	for (uint32_t i = 0; i < recipe->functions; i++) {
		char *name = recipe->names ? must_strdup(recipe->names[i]) : must_format("f%u", i);
		bool library = !strncmp(name, "lib", 3);

		trace_writer_add_function(
			writer,
			&(struct trace_function){ name, 0x1000 + 16 * i, 16, library,
						  .flags = library ? FUNCTION_LIBRARY_CALL : 0 });
		free(name);
	}
}

static void add_shapes(struct trace_writer *writer, const struct trace_recipe *recipe)
{
	static const struct value_field field = { "", "", .size = sizeof(uint32_t) };
	uint32_t count = 0;

	for (size_t task = 0; task < recipe->task_count; task++)
		array_for_each(event, &recipe->tasks[task])
			for (; event->kind == EVENT_VALUES && count <= event->value; count++)
				trace_writer_add_shape(
					writer, &(struct value_shape){ SHAPE_RESULT, 1, &field });
}

static void add_task(struct trace_writer *writer, const struct trace_recipe *recipe,
		     uint32_t number)
{
	const event_list *events = &recipe->tasks[number];
	const struct trace_task task = {
		.name = "demo",
		.start_ns = START_NS,
		.end_ns = events->items[events->count - 1].time_ns + 1000,
		.pid = FIRST_TID,
		.tid = FIRST_TID + number,
		.state = recipe->signal && !number ? TASK_KILLED : TASK_ENDED,
		.status = (uint32_t)recipe->signal,
	};
	struct trace_stream *stream =
		trace_stream_open(writer, trace_writer_add_task(writer, &task));

	for (size_t done = 0, count; done < events->count; done += count) {
		count = 1 + random_below(recipe->flush_every ? 2 * recipe->flush_every : 3000);
		count = MIN(count, events->count - done);
		while (done + count < events->count &&
		       event_is_attached(events->items[done + count].kind))
			count++;
		trace_stream_append(stream, events->items + done, count);
		if (recipe->flush_every)
			trace_stream_flush(stream);
	}
	trace_stream_close(stream);
}

int make_trace(struct trace_recipe recipe)
{
	int fd = memfd_create("trace", 0);
	struct trace_writer *writer = trace_writer_create(
		fd, &(struct trace_writer_options){ 10, .max_bytes = recipe.max_bytes });

	assert_non_null(writer);
	add_functions(writer, &recipe);
	add_shapes(writer, &recipe);
	for (uint32_t i = 0; i < recipe.task_count; i++)
		add_task(writer, &recipe, i);
	assert_int_equal(trace_writer_finish(writer), recipe.max_bytes ? -EFBIG : 0);
	return fd;
}

void assert_same_events(const event_list *actual, const event_list *expected)
{
	assert_int_equal(actual->count, expected->count);
	for (size_t i = 0; i < actual->count; i++)
		if (memcmp(&actual->items[i], &expected->items[i], sizeof(struct event)) != 0)
			fail_msg("event %zu differs", i);
}
