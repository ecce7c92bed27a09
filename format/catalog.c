/* Reads the catalog: modules, functions, tasks, and the lines that `weft info` shows. */
#include <string.h>
#include <sys/param.h>

#include "format/reader_state.h"
#include "format/shape.h"

/* No real catalog compresses better than this, or has more entries than its file has bytes. */
#define EXPANSION_LIMIT 256
#define INFO_LIMIT 4096

/* Returns the item with this number, which the list grows to hold; or NULL if it is absurd. */
static void *numbered(struct trace_reader *reader, enum catalog_kind kind, uint64_t number,
		      size_t size)
{
	struct bytes *list = &reader->lists[kind];

	if (number >= MIN(TRACE_NUMBER_LIMIT - 1, reader->file_bytes) ||
	    !bytes_extend(list, (number + 1) * size))
		return NULL;
	return list->data + number * size;
}

static bool store(struct trace_reader *reader, enum catalog_kind kind, uint64_t number,
		  const void *item, size_t size)
{
	void *place = numbered(reader, kind, number, size);

	if (place)
		memcpy(place, item, size);
	return place;
}

static bool read_module(struct trace_reader *reader, struct scanner *entry)
{
	uint64_t number = scan_number(entry);
	struct trace_module module;

	module.path = scan_string(entry);
	module.build_id = scan_string(entry);
	return store(reader, CATALOG_MODULE, number, &module, sizeof(module));
}

static bool read_function(struct trace_reader *reader, struct scanner *entry)
{
	uint64_t number = scan_number(entry);
	struct trace_function function;

	function.name = scan_string(entry);
	function.address = scan_number(entry);
	function.size = (uint32_t)scan_number(entry);
	function.module = (uint32_t)scan_number(entry);
	function.flags = (uint32_t)scan_number(entry);
	function.line = entry->left ? (uint32_t)scan_number(entry) : 0;
	function.source = entry->left ? scan_string(entry) : "";
	return store(reader, CATALOG_FUNCTION, number, &function, sizeof(function));
}

static bool read_task(struct trace_reader *reader, struct scanner *entry)
{
	uint64_t number = scan_number(entry);
	struct trace_task task;

	task.name = scan_string(entry);
	task.start_ns = scan_number(entry);
	task.end_ns = scan_number(entry);
	task.pid = (uint32_t)scan_number(entry);
	task.tid = (uint32_t)scan_number(entry);
	task.parent_pid = (uint32_t)scan_number(entry);
	task.state = (uint32_t)scan_number(entry);
	task.status = (uint32_t)scan_number(entry);
	return store(reader, CATALOG_TASK, number, &task, sizeof(task));
}

/* Until the chunks are counted, all of a task's events are missing. */
static bool read_task_events(struct trace_reader *reader, struct scanner *entry)
{
	uint64_t number = scan_number(entry);
	struct trace_extent extent = { .missing_at_end = scan_number(entry), .complete = true };

	return store(reader, CATALOG_TASK_EVENTS, number, &extent, sizeof(extent));
}

static bool read_skip(struct trace_reader *reader, struct scanner *entry)
{
	uint64_t number = BYTES_COUNT(&reader->lists[CATALOG_SKIP], struct trace_skip);
	struct trace_skip skip;

	skip.name = scan_string(entry);
	skip.reason = scan_string(entry);
	skip.module = (uint32_t)scan_number(entry);
	return store(reader, CATALOG_SKIP, number, &skip, sizeof(skip));
}

static bool read_change(struct trace_reader *reader, struct scanner *entry)
{
	uint64_t number = BYTES_COUNT(&reader->lists[CATALOG_CHANGE], struct trace_change);
	struct trace_change change;

	change.time_ns = scan_number(entry);
	change.function = (uint32_t)scan_number(entry) - 1;
	change.text = scan_string(entry);
	return store(reader, CATALOG_CHANGE, number, &change, sizeof(change));
}

static bool read_info(struct trace_reader *reader, struct scanner *entry)
{
	const struct bytes *list = &reader->lists[CATALOG_INFO];
	struct trace_info info;
	size_t number = 0;

	info.key = scan_string(entry);
	info.value = scan_string(entry);
	while (number < BYTES_COUNT(list, struct trace_info) &&
	       strcmp(BYTES_ITEMS(list, struct trace_info)[number].key, info.key) != 0)
		number++;
	return number < INFO_LIMIT && store(reader, CATALOG_INFO, number, &info, sizeof(info));
}

static bool read_gap(struct trace_reader *reader, struct scanner *entry)
{
	uint64_t number = BYTES_COUNT(&reader->lists[CATALOG_GAP], const char *);
	const char *text = scan_string(entry);

	return store(reader, CATALOG_GAP, number, (const void *)&text, sizeof(text));
}

static bool read_shape(struct trace_reader *reader, struct scanner *entry)
{
	struct value_shape *shape =
		numbered(reader, CATALOG_SHAPE, scan_number(entry), sizeof(*shape));

	if (shape && !shape->fields)
		*shape = shape_scan(entry, &reader->lacked_memory);
	return shape;
}

static bool read_sampling(struct trace_reader *reader, struct scanner *entry)
{
	reader->sample_period_ns = scan_number(entry);
	return true;
}

uint64_t trace_sample_period_ns(const struct trace_reader *reader)
{
	return reader->sample_period_ns;
}

static bool read_frame(struct trace_reader *reader, struct scanner *entry)
{
	uint64_t number = scan_number(entry);
	struct trace_frame frame;

	frame.caller = (uint32_t)scan_number(entry);
	frame.function = (uint32_t)scan_number(entry);
	frame.line = (uint32_t)scan_number(entry);
	return frame.caller < number && store(reader, CATALOG_FRAME, number, &frame, sizeof(frame));
}

static bool (*const entry_readers[CATALOG_KINDS])(struct trace_reader *, struct scanner *) = {
	[CATALOG_MODULE] = read_module,	    [CATALOG_FUNCTION] = read_function,
	[CATALOG_TASK] = read_task,	    [CATALOG_TASK_EVENTS] = read_task_events,
	[CATALOG_SKIP] = read_skip,	    [CATALOG_INFO] = read_info,
	[CATALOG_GAP] = read_gap,	    [CATALOG_SHAPE] = read_shape,
	[CATALOG_SAMPLING] = read_sampling, [CATALOG_CHANGE] = read_change,
	[CATALOG_FRAME] = read_frame,
};

static bool read_entries(struct trace_reader *reader, struct scanner entries)
{
	while (entries.left) {
		uint64_t kind = scan_number(&entries);
		struct scanner entry = scan_part(&entries, scan_number(&entries));

		if (kind < CATALOG_KINDS && entry_readers[kind] &&
		    !entry_readers[kind](reader, &entry))
			return false;
		if (entry.failed)
			return false;
	}
	return true;
}

static void read_record(struct trace_reader *reader, const struct index_entry *record,
			uint64_t *budget)
{
	struct bytes text = { 0 };

	if (unpacker_load(&reader->unpacker, reader->fd, record) &&
	    unpacker_next(&reader->unpacker, &text) && text.size <= *budget &&
	    bytes_reserve(&reader->texts, sizeof(text))) {
		*budget -= text.size;
		bytes_put(&reader->texts, &text, sizeof(text));
		if (read_entries(reader, scanner_of(&text)))
			return;
	} else {
		bytes_free(&text);
	}
	reader->damage.unreadable_bytes += record->summary.payload_bytes;
	reader->damage.catalog_damaged = true;
}

static void name_if_lost(struct trace_reader *reader, const char **name)
{
	if (*name)
		return;
	*name = TRACE_UNKNOWN_NAME;
	reader->damage.catalog_damaged = true;
}

/* Fills the holes that damage left, and points the catalog at the lists. */
static void publish(struct trace_reader *reader)
{
	const struct bytes *lists = reader->lists;
	struct trace_module *modules = BYTES_ITEMS(&lists[CATALOG_MODULE], struct trace_module);
	struct trace_function *functions =
		BYTES_ITEMS(&lists[CATALOG_FUNCTION], struct trace_function);
	struct trace_task *tasks = BYTES_ITEMS(&lists[CATALOG_TASK], struct trace_task);
	struct trace_skip *skips = BYTES_ITEMS(&lists[CATALOG_SKIP], struct trace_skip);
	struct trace_change *changes = BYTES_ITEMS(&lists[CATALOG_CHANGE], struct trace_change);
	struct trace_frame *frames = BYTES_ITEMS(&lists[CATALOG_FRAME], struct trace_frame);
	struct trace_catalog *catalog = &reader->catalog;

	*catalog = (struct trace_catalog){
		.settled_ns = catalog->settled_ns,
		.generation = catalog->generation + 1,
		.modules = modules,
		.functions = functions,
		.tasks = tasks,
		.extents = BYTES_ITEMS(&lists[CATALOG_TASK_EVENTS], struct trace_extent),
		.skips = skips,
		.changes = changes,
		.frames = frames,
		.frame_count = (uint32_t)BYTES_COUNT(&lists[CATALOG_FRAME], *frames),
		.infos = BYTES_ITEMS(&lists[CATALOG_INFO], struct trace_info),
		.gaps = BYTES_ITEMS(&lists[CATALOG_GAP], const char *),
		.shapes = BYTES_ITEMS(&lists[CATALOG_SHAPE], struct value_shape),
		.shape_count = (uint32_t)BYTES_COUNT(&lists[CATALOG_SHAPE], struct value_shape),
		.module_count = (uint32_t)BYTES_COUNT(&lists[CATALOG_MODULE], *modules),
		.function_count = (uint32_t)BYTES_COUNT(&lists[CATALOG_FUNCTION], *functions),
		.task_count = (uint32_t)BYTES_COUNT(&lists[CATALOG_TASK], *tasks),
		.skip_count = BYTES_COUNT(&lists[CATALOG_SKIP], *skips),
		.change_count = BYTES_COUNT(&lists[CATALOG_CHANGE], *changes),
		.info_count = BYTES_COUNT(&lists[CATALOG_INFO], struct trace_info),
		.gap_count = BYTES_COUNT(&lists[CATALOG_GAP], const char *),
	};
	for (uint32_t i = 0; i < catalog->module_count; i++) {
		name_if_lost(reader, &modules[i].path);
		name_if_lost(reader, &modules[i].build_id);
	}
	for (uint32_t i = 0; i < catalog->function_count; i++) {
		if (!functions[i].name || functions[i].module >= catalog->module_count)
			functions[i].module = catalog->module_count - 1;
		name_if_lost(reader, &functions[i].name);
		if (!functions[i].source)
			functions[i].source = "";
	}
	for (uint32_t i = 0; i < catalog->task_count; i++)
		name_if_lost(reader, &tasks[i].name);
	/* Function 0 is a mark, so a frame of it is a hole. */
	for (uint32_t i = 1; i < catalog->frame_count; i++)
		if (!frames[i].function || frames[i].function >= catalog->function_count)
			frames[i].function = catalog->function_count - 1;
	for (size_t i = 0; i < catalog->skip_count; i++)
		skips[i].module = MIN(skips[i].module, catalog->module_count - 1);
	for (size_t i = 0; i < catalog->change_count; i++)
		if (changes[i].function != TRACE_NO_FUNCTION)
			changes[i].function = MIN(changes[i].function, catalog->function_count - 1);
}

static void note_window(struct trace_reader *reader)
{
	const char *gap =
		reader->window.first_offset ?
			"earlier events were dropped from this file, as they had been sent" :
			"earlier events were dropped: this is a flight recorder's snapshot";

	if (reader->window.start_ns)
		bytes_put(&reader->lists[CATALOG_GAP], (const void *)&gap, sizeof(gap));
}

bool reader_load_catalog(struct trace_reader *reader)
{
	const struct trace_module no_module = { TRACE_UNKNOWN_NAME, "" };
	const struct trace_function no_function = { TRACE_UNKNOWN_NAME, .module = UINT32_MAX };
	uint64_t budget = FRAME_BYTES_LIMIT + reader->file_bytes * EXPANSION_LIMIT;
	struct bytes *lists = reader->lists;

	if (reader->catalog.generation) {
		lists[CATALOG_MODULE].size -= sizeof(no_module);
		lists[CATALOG_FUNCTION].size -= sizeof(no_function);
	}
	note_window(reader);
	for (size_t i = 0; i < BYTES_COUNT(&reader->records, struct index_entry); i++) {
		const struct index_entry *record = reader_chunk(reader, i);

		if (record->summary.kind == RECORD_CATALOG)
			read_record(reader, record, &budget);
		else if (record->summary.kind == RECORD_CHUNK)
			numbered(reader, CATALOG_TASK, record->summary.task,
				 sizeof(struct trace_task));
	}
	bytes_put(&lists[CATALOG_MODULE], &no_module, sizeof(no_module));
	bytes_put(&lists[CATALOG_FUNCTION], &no_function, sizeof(no_function));
	bytes_extend(&lists[CATALOG_TASK_EVENTS],
		     BYTES_COUNT(&lists[CATALOG_TASK], struct trace_task) *
			     sizeof(struct trace_extent));
	for (size_t kind = 0; kind < CATALOG_KINDS; kind++)
		if (lists[kind].failed)
			return false;
	if (reader->texts.failed || reader_lacked_memory(reader))
		return false;
	publish(reader);
	return true;
}
