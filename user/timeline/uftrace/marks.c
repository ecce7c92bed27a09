/* Names uftrace's events, and decodes the counters of its read triggers and watch points. */
#include "user/timeline/uftrace/marks.h"

#include <string.h>

#include "user/filter/kernel_filter.h"

#define DETAIL_LIMIT 3
#define FIRST_BUILT_IN_ID 100001

#define COUNTER(kind, title, unit)                                         \
	{                                                                  \
		.name = (title), .text = (unit), .type = (kind), .size = 8 \
	}
#define READ_AND_DIFF(name, fields)                   \
	{ "read:" name, { fields(VALUE_UNSIGNED) } }, \
	{                                             \
		"diff:" name,                         \
		{                                     \
			fields(VALUE_DIFFERENCE)      \
		}                                     \
	}
#define MEMORY(kind) \
	COUNTER(kind, "vmsize", "KB"), COUNTER(kind, "vmrss", "KB"), COUNTER(kind, "shared", "KB")
#define FAULTS(kind) COUNTER(kind, "major", NULL), COUNTER(kind, "minor", NULL)
#define CYCLES(kind) COUNTER(kind, "cycles", NULL), COUNTER(kind, "instructions", NULL)
#define CACHE(kind) COUNTER(kind, "refers", NULL), COUNTER(kind, "misses", NULL)
#define BRANCHES(kind) COUNTER(kind, "branch", NULL), COUNTER(kind, "misses", NULL)

/* In the order of their ids. */
static const struct {
	const char *name;
	struct value_field fields[DETAIL_LIMIT];
} built_in[] = {
	{ "read:proc/statm", { MEMORY(VALUE_UNSIGNED) } },
	{ "read:page-fault", { FAULTS(VALUE_UNSIGNED) } },
	{ "diff:proc/statm", { MEMORY(VALUE_DIFFERENCE) } },
	{ "diff:page-fault", { FAULTS(VALUE_DIFFERENCE) } },
	READ_AND_DIFF("pmu-cycle", CYCLES),
	READ_AND_DIFF("pmu-cache", CACHE),
	READ_AND_DIFF("pmu-branch", BRANCHES),
	{ "watch:cpu", { { .name = "cpu", .type = VALUE_SIGNED, .size = 4 } } },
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
	for (size_t i = 0; i < COUNT_OF(built_in); i++)
		add(marks, built_in[i].name, FIRST_BUILT_IN_ID + i);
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
	values_begin(values, mark->shape, values->time_ns);
}

static void put_counters(struct marks *marks, struct mark *mark, const struct value_field *fields,
			 const uint8_t *data, size_t size, struct values *values)
{
	uint32_t count = 0;

	while (count < DETAIL_LIMIT && fields[count].name)
		count++;
	begin_details(marks, mark, fields, count, values);
	for (size_t i = 0, at = 0; i < count && at + fields[i].size <= size; at += fields[i++].size)
		values_put_bytes(values, data + at, fields[i].size);
}

uint32_t marks_decode(struct marks *marks, uint64_t id, const uint8_t *data, size_t size,
		      struct values *values)
{
	values->count = 0;
	array_for_each(mark, &marks->all) {
		if (!id || mark->id != id)
			continue;
		if (id - FIRST_BUILT_IN_ID < COUNT_OF(built_in))
			put_counters(marks, mark, built_in[id - FIRST_BUILT_IN_ID].fields, data,
				     size, values);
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
