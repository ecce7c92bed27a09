/* Names uftrace's events, and decodes the counters of its read triggers and watch points. */
#include "user/timeline/uftrace/marks.h"

#include <string.h>

#include "user/filter/kernel_filter.h"
#include "user/filter/readings.h"

#define FIRST_BUILT_IN_ID 100001

/* In the order of their ids. That of watch:cpu follows. */
static const struct {
	enum trigger_read read;
	bool is_difference;
} readings[] = {
	{ READ_STATM, false },	     { READ_PAGE_FAULTS, false }, { READ_STATM, true },
	{ READ_PAGE_FAULTS, true },  { READ_PMU_CYCLES, false },  { READ_PMU_CYCLES, true },
	{ READ_PMU_CACHE, false },   { READ_PMU_CACHE, true },	  { READ_PMU_BRANCHES, false },
	{ READ_PMU_BRANCHES, true },
};

static struct mark *add(struct marks *marks, const char *name, uint64_t id)
{
	array_push(&marks->all, (struct mark){ must_strdup(name), id, FUNCTION_EVENT, NOT_NUMBERED,
					       NOT_NUMBERED });
	return &marks->all.items[marks->all.count - 1];
}

void marks_read(struct marks *marks)
{
	struct lines lines = lines_open(marks->modules->folder, "events.txt");

	for (enum happening what = 0; what < HAPPENING_COUNT; what++)
		add(marks, happening_function(what).name, 0)->flags =
			happening_function(what).flags;
	add(marks, "uftrace:unknown", 0);
	for (size_t i = 0; i < COUNT_OF(readings); i++)
		add(marks, reading_kinds[readings[i].read].marks[readings[i].is_difference],
		    FIRST_BUILT_IN_ID + i)
			->flags = READING_FLAGS;
	add(marks, "watch:cpu", FIRST_BUILT_IN_ID + COUNT_OF(readings));
	for (char *line; (line = lines_next(&lines));) {
		char *rest = after("EVENT: ", line);
		uint64_t id = rest ? strtoull(rest, &rest, 10) : 0;

		if (id && *rest == ' ')
			add(marks, rest + 1, id);
	}
	lines_close(&lines);
}

void marks_free(struct marks *marks)
{
	array_for_each(mark, &marks->all)
		free(mark->name);
	array_free(&marks->all);
}

static uint32_t function_of(struct marks *marks, struct mark *mark)
{
	struct modules *modules = marks->modules;

	if (mark->function == NOT_NUMBERED) {
		struct trace_function about = {
			.name = mark->name,
			.module = modules_number(modules, modules_get(modules, EVENT_MODULE, "")),
			.flags = mark->flags,
		};

		mark->function = trace_writer_add_function(modules->folder->writer, &about);
		trace_writer_set_info(modules->folder->writer, INFO_OUTSIDE, "events are recorded");
	}
	return mark->function;
}

uint32_t marks_happening(struct marks *marks, enum happening what)
{
	return function_of(marks, &marks->all.items[what]);
}

static void begin_details(struct marks *marks, struct mark *mark, const struct value_field *fields,
			  uint32_t count, struct values *values)
{
	const struct value_shape shape = { SHAPE_DETAILS, count, fields };

	if (mark->shape == NOT_NUMBERED)
		mark->shape = trace_writer_add_shape(marks->modules->folder->writer, &shape);
	values_begin(values, mark->shape);
}

static void put_counters(struct marks *marks, struct mark *mark, size_t index, const uint8_t *data,
			 size_t size, struct values *values)
{
	struct value_field fields[COUNTER_VALUE_LIMIT] = { { "cpu", .type = VALUE_SIGNED,
							     .size = 4 } };
	uint32_t count = 1;

	if (index < COUNT_OF(readings))
		count = reading_shape(readings[index].read, readings[index].is_difference, fields)
				.field_count;
	begin_details(marks, mark, fields, count, values);
	for (size_t i = 0, at = 0; i < count && at + fields[i].size <= size; at += fields[i++].size)
		values_put_bytes(values, data + at, fields[i].size);
}

uint32_t marks_decode(struct marks *marks, uint64_t id, const uint8_t *data, size_t size,
		      struct values *values)
{
	values_begin(values, NOT_NUMBERED);
	array_for_each(mark, &marks->all) {
		if (!id || mark->id != id)
			continue;
		if (id - FIRST_BUILT_IN_ID <= COUNT_OF(readings))
			put_counters(marks, mark, id - FIRST_BUILT_IN_ID, data, size, values);
		return function_of(marks, mark);
	}
	folder_lacks(marks->modules->folder, "some of uftrace's events are of no known kind");
	return function_of(marks, &marks->all.items[HAPPENING_COUNT]);
}

uint32_t marks_rename(struct marks *marks, const char *name, struct values *values)
{
	static const struct value_field comm = { .name = "comm", .type = VALUE_STRING };
	struct mark *mark = &marks->all.items[HAPPENING_TASK_NAME];

	begin_details(marks, mark, &comm, 1, values);
	values_put_string(values, name, strlen(name), false);
	return function_of(marks, mark);
}
