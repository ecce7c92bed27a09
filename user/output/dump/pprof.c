/* --format=pprof: the gzipped profile.proto that go tool pprof, Pyroscope and Parca read. */
#include <sys/param.h>
#include <time.h>
#include <zlib.h>

#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/output/dump/flame.h"
#include "user/output/dump/protobuf.h"

#define BATCH_BYTES (256u << 10)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define ZLIB_MEMORY_LEVEL 8

/* clang-format off */
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_TIME_NS = 9, PROFILE_DURATION_NS = 10,
	PROFILE_PERIOD_TYPE = 11, PROFILE_PERIOD = 12, PROFILE_COMMENT = 13,

	TYPE_NAME = 1, TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2,
	MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES = 8, MAPPING_HAS_LINES = 9,
	LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4,
	LINE_FUNCTION = 1, LINE_NUMBER = 2,
	ROUTINE_ID = 1, ROUTINE_NAME = 2, ROUTINE_SYMBOL = 3, ROUTINE_FILE = 4, ROUTINE_LINE = 5,
};
/* clang-format on */

struct mapping {
	uint64_t limit; /* 0 if none of its functions is in the profile */
	bool has_lines;
};

/* The fields of a profile may come in any order, so it is written as it is made. */
struct pprof {
	struct flame flame;
	struct output *output;
	z_stream stream;
	struct bytes message;
	uint64_t string_count;
	struct mapping *mappings; /* of each module */
};

static void compress_message(struct pprof *pprof, int flush)
{
	z_stream *stream = &pprof->stream;

	if (pprof->message.failed)
		die_of_no_memory();
	stream->next_in = pprof->message.data;
	stream->avail_in = (uInt)pprof->message.size;
	do {
		stream->next_out = (Bytef *)output_room(pprof->output, BATCH_BYTES);
		stream->avail_out = BATCH_BYTES;
		deflate(stream, flush);
		pprof->output->at = (char *)stream->next_out;
	} while (!stream->avail_out);
	pprof->message.size = 0;
}

/* Returns its number in the table. Not to be called within a nested message. */
static uint64_t add_string(struct pprof *pprof, const char *text)
{
	if (!*text && pprof->string_count)
		return 0;
	proto_string(&pprof->message, PROFILE_STRING, text);
	return pprof->string_count++;
}

static void add_type(struct pprof *pprof, unsigned field, const struct measure *measure)
{
	const uint64_t name = add_string(pprof, measure->name);
	const uint64_t unit = add_string(pprof, measure->unit);
	const size_t type = proto_begin(&pprof->message, field);

	proto_number(&pprof->message, TYPE_NAME, name);
	proto_number(&pprof->message, TYPE_UNIT, unit);
	proto_end(&pprof->message, type);
}

/* The trace has the recorder's local time, to the second. Without its zone that is no moment. */
static void add_times(struct pprof *pprof)
{
	const struct dump *dump = pprof->flame.dump;
	struct tm date = { 0 }, zone = { 0 };

	if (strptime(session_info(dump->session, "recorded on") ?: "", "%a %b %d %T %Y", &date) &&
	    strptime(session_info(dump->session, INFO_TIME_ZONE) ?: "", "%z", &zone))
		proto_number(&pprof->message, PROFILE_TIME_NS,
			     (uint64_t)(timegm(&date) - zone.tm_gmtoff) * NS_PER_SECOND);
	proto_number(&pprof->message, PROFILE_DURATION_NS, flame_elapsed_ns(&pprof->flame));
	add_type(pprof, PROFILE_PERIOD_TYPE, pprof->flame.measures.width);
	proto_number(&pprof->message, PROFILE_PERIOD, dump->sample_period_ns ?: 1);
}

static void add_function(struct pprof *pprof, uint64_t id, const struct label *label)
{
	const struct trace_function *function = label_function(label);
	const uint64_t name = add_string(pprof, label->name);
	const char *symbol = function ? label->session->names[label->function].symbol : "";
	/* pprof would shorten a name that equals its symbol, as if it were C++. */
	const uint64_t symbol_number =
		strcmp(symbol, label->name) != 0 ? add_string(pprof, symbol) : 0;
	const uint64_t file = add_string(pprof, function ? function->source : "");
	struct bytes *message = &pprof->message;
	const size_t start = proto_begin(message, PROFILE_FUNCTION);

	proto_number(message, ROUTINE_ID, id);
	proto_number(message, ROUTINE_NAME, name);
	proto_number(message, ROUTINE_SYMBOL, symbol_number);
	proto_number(message, ROUTINE_FILE, file);
	proto_number(message, ROUTINE_LINE, function ? function->line : 0);
	proto_end(message, start);
}

/* Each function has one location, its start, and both have the same id. */
static void add_location(struct pprof *pprof, uint64_t id, const struct trace_function *function)
{
	struct bytes *message = &pprof->message;
	const size_t start = proto_begin(message, PROFILE_LOCATION);
	size_t line;

	proto_number(message, LOCATION_ID, id);
	if (function && !(function->flags & FUNCTION_EVENT)) {
		struct mapping *mapping = &pprof->mappings[function->module];

		mapping->limit = MAX(mapping->limit, function->address + MAX(function->size, 1));
		mapping->has_lines |= *function->source != '\0';
		proto_number(message, LOCATION_MAPPING, function->module + 1);
		proto_number(message, LOCATION_ADDRESS, function->address);
	}
	line = proto_begin(message, LOCATION_LINE);
	proto_number(message, LINE_FUNCTION, id);
	proto_number(message, LINE_NUMBER, function ? function->line : 0);
	proto_end(message, line);
	proto_end(message, start);
}

static void add_functions(struct pprof *pprof)
{
	const struct overlay *overlay = &pprof->flame.overlay;
	bool *added = must_calloc(overlay->labels.count, sizeof(*added));

	for (uint32_t node = 1; node < overlay->shape->count; node++) {
		const uint32_t label = overlay->shape->nodes[node].function;

		if (added[label])
			continue;
		added[label] = true;
		add_function(pprof, label + 1, overlay_label(overlay, node));
		add_location(pprof, label + 1, label_function(overlay_label(overlay, node)));
	}
	free(added);
}

/* Addresses are those of the ELF file, as if each module were mapped at 0. */
static void add_mapping(struct pprof *pprof, uint32_t number)
{
	const struct trace_module *module = &pprof->flame.dump->session->catalog->modules[number];
	const uint64_t file = add_string(pprof, module->path);
	const uint64_t build_id = add_string(pprof, module->build_id);
	struct bytes *message = &pprof->message;
	const size_t start = proto_begin(message, PROFILE_MAPPING);

	proto_number(message, MAPPING_ID, number + 1);
	proto_number(message, MAPPING_LIMIT, pprof->mappings[number].limit);
	proto_number(message, MAPPING_FILE, file);
	proto_number(message, MAPPING_BUILD_ID, build_id);
	proto_number(message, MAPPING_HAS_FUNCTIONS, true);
	proto_number(message, MAPPING_HAS_FILES, pprof->mappings[number].has_lines);
	proto_number(message, MAPPING_HAS_LINES, pprof->mappings[number].has_lines);
	proto_end(message, start);
}

/* The program's own must be the first. */
static void add_mappings(struct pprof *pprof)
{
	const struct session *session = pprof->flame.dump->session;
	const char *program = session_info(session, "exe image") ?: "";

	for (int is_library = 0; is_library <= 1; is_library++)
		for (uint32_t i = 0; i < session->catalog->module_count; i++)
			if (pprof->mappings[i].limit &&
			    is_library == (strcmp(session->catalog->modules[i].path, program) != 0))
				add_mapping(pprof, i);
}

static void add_samples(struct pprof *pprof)
{
	const struct flame *flame = &pprof->flame;
	const struct tree_node *nodes = flame->overlay.shape->nodes;
	uint64_t *counts = flame_self(flame, 0, flame->measures.count);
	uint64_t *widths = flame_self(flame, 0, flame->measures.width);
	struct bytes *message = &pprof->message;

	for (uint32_t node = 1; node < flame->overlay.shape->count && !pprof->output->error;
	     node++) {
		size_t sample, list;

		if (!counts[node] && !widths[node])
			continue;
		sample = proto_begin(message, PROFILE_SAMPLE);
		list = proto_begin(message, SAMPLE_LOCATIONS);
		for (uint32_t frame = node; frame != TREE_ROOT; frame = nodes[frame].parent)
			proto_item(message, nodes[frame].function + 1);
		proto_end(message, list);
		list = proto_begin(message, SAMPLE_VALUES);
		proto_item(message, counts[node]);
		proto_item(message, widths[node]);
		proto_end(message, list);
		proto_end(message, sample);
		if (message->size >= BATCH_BYTES)
			compress_message(pprof, Z_NO_FLUSH);
	}
	free(counts);
	free(widths);
}

static void add_comments(struct pprof *pprof)
{
	sentence_list notes = dump_notes(pprof->flame.dump);

	array_for_each(note, &notes)
		proto_number(&pprof->message, PROFILE_COMMENT, add_string(pprof, *note));
	sentences_free(&notes);
}

bool dump_pprof(struct dump *dump)
{
	struct pprof pprof = { .output = dump->output };

	if (!flame_open(&pprof.flame, dump, FLAME_DEPTH_LIMIT))
		return false;
	if (deflateInit2(&pprof.stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
			 ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		die_of_no_memory();
	pprof.mappings = must_calloc(dump->session->catalog->module_count, sizeof(*pprof.mappings));
	add_string(&pprof, "");
	/* The last is the one that readers show. */
	add_type(&pprof, PROFILE_SAMPLE_TYPE, pprof.flame.measures.count);
	add_type(&pprof, PROFILE_SAMPLE_TYPE, pprof.flame.measures.width);
	add_times(&pprof);
	add_functions(&pprof);
	add_mappings(&pprof);
	add_samples(&pprof);
	add_comments(&pprof);
	compress_message(&pprof, Z_FINISH);
	deflateEnd(&pprof.stream);
	bytes_free(&pprof.message);
	free(pprof.mappings);
	flame_close(&pprof.flame);
	return true;
}
