/* Samples tracepoints by perf events, and posts them as marks with their fields. */
#include "user/capture/kernel/event_source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <traceevent/event-parse.h>

#include "user/base/message.h"
#include "user/base/sorted.h"
#include "user/capture/bpf/loader.h"
#include "user/capture/kernel/perf_reader.h"
#include "user/capture/kernel/program_files.h"
#include "user/capture/kernel/sdt_events.h"
#include "user/capture/kernel/tracefs.h"
#include "user/symbols/sdt.h"

#define BUFFER_BYTES ((size_t)16 << 20)
#define SMALLEST_RING_BYTES ((size_t)64 << 10)
#define TEXT_BYTES_LIMIT 1024

/* The kernel takes tens of milliseconds to let each go. */
#define EVENT_LIMIT 256

struct tracepoint {
	uint64_t id;
	struct tep_event *format;
	char *name;
	const struct sdt_event *probe; /* or NULL */
	uint32_t function, shape;
};

struct event_source {
	struct source source;
	struct happenings *happenings;
	struct roster *roster;
	struct perf_reader *reader;
	struct tep_handle *formats;
	struct trace_seq text;
	bool has_symbols;
	sdt_events probes;
	ARRAY(struct tracepoint) tracepoints; /* by id */
	uint32_t text_shape;
};

static const struct value_shape text_shape = SHAPE(SHAPE_DETAILS, { .type = VALUE_TEXT });

/* As the kernel would print it. */
static struct values *decode_tracepoint(struct event_source *source, struct tracepoint *tracepoint,
					struct tep_record *record)
{
	struct values *values =
		happening_values(source->happenings, &source->text_shape, &text_shape);

	trace_seq_reset(&source->text);
	if (tracepoint->format->flags & TEP_EVENT_FL_FAILED)
		tep_print_fields(&source->text, record->data, record->size, tracepoint->format);
	else
		tep_print_event(source->formats, &source->text, record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&source->text);
	values_put_string(values, source->text.buffer + (*source->text.buffer == ' '),
			  MIN(source->text.len - (*source->text.buffer == ' '), TEXT_BYTES_LIMIT),
			  source->text.len > TEXT_BYTES_LIMIT);
	return values;
}

static struct values *decode_probe(struct event_source *source, struct tracepoint *tracepoint,
				   const struct tep_record *record)
{
	const struct sdt_event *probe = tracepoint->probe;
	const struct value_shape shape = { SHAPE_DETAILS, probe->field_count, probe->fields };
	struct values *values;

	if (!probe->field_count)
		return NULL;
	values = happening_values(source->happenings, &tracepoint->shape, &shape);
	for (uint32_t at = 0; at < probe->field_count; at++) {
		unsigned long long number;

		if (!tep_read_number_field(
			    tep_find_field(tracepoint->format, probe->fields[at].name),
			    record->data, &number))
			values_put_number(values, number, probe->fields[at].size);
	}
	return values;
}

/* The period, then the size of the tracepoint's record, then that, which begins with its id. */
struct sample_body {
	uint64_t period;
	uint32_t size;
	uint16_t id;
};

static void take_record(void *context, const struct perf_record *sample)
{
	struct event_source *source = context;
	const struct sample_body *body = sample->body;
	struct tep_record record = { .data = (void *)&body->id, .size = (int)body->size };
	struct post post = { sample->time_ns, .kind = POST_MARK };
	struct tracepoint *tracepoint;
	size_t at;

	if (sample->type == PERF_RECORD_THROTTLE)
		catalog_add_gap(source->happenings->catalog,
				"the kernel left out some events of -E, as they came too fast");
	if (sample->type != PERF_RECORD_SAMPLE)
		return;
	at = array_count_below(&source->tracepoints, id, body->id);
	tracepoint = &source->tracepoints.items[at];
	post.code = function_once(source->happenings->catalog, &tracepoint->function,
				  tracepoint->name, FUNCTION_EVENT);
	happening_send(source->roster, sample->tid, &post,
		       tracepoint->probe ? decode_probe(source, tracepoint, &record) :
					   decode_tracepoint(source, tracepoint, &record));
}

static bool poll_source(struct source *base, struct roster *roster)
{
	struct event_source *source = (struct event_source *)base;

	return perf_reader_poll(source->reader, roster->round->span.end_ns, take_record, source);
}

static bool has_dropped(struct source *base)
{
	return perf_reader_has_overflowed(((struct event_source *)base)->reader);
}

static void destroy_source(struct source *base)
{
	struct event_source *source = (struct event_source *)base;

	perf_reader_destroy(source->reader, source->happenings->catalog, "events of -E");
	sdt_events_remove(&source->probes);
	array_for_each(tracepoint, &source->tracepoints)
		free(tracepoint->name);
	array_free(&source->tracepoints);
	trace_seq_destroy(&source->text);
	tep_free(source->formats);
	free(source);
}

static void load_symbols(struct event_source *source)
{
	char *symbols = read_whole_file(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));

	if (symbols)
		tep_parse_kallsyms(source->formats, symbols);
	source->has_symbols = true;
	free(symbols);
}

/* @folder is its GROUP/EVENT. */
static bool add_tracepoint(struct event_source *source, const char *name, const char *folder,
			   const struct sdt_event *probe)
{
	char *text = read_whole_file(tracefs_open(O_RDONLY, "events/%s/format", folder));
	struct tep_event *format = NULL;

	/* One whose way of printing is beyond the library still has its fields. */
	if (text)
		tep_parse_format(source->formats, &format, text, strlen(text), "weft");
	if (format && !source->has_symbols && strcasestr(text, "%ps"))
		load_symbols(source);
	free(text);
	if (format)
		array_push(
			&source->tracepoints,
			(struct tracepoint){ format->id, format, must_strdup(name), probe, 0, 0 });
	else
		say("cannot trace %s: its format cannot be read", name);
	return format;
}

static bool add_kernel_events(struct event_source *source, const struct kernel_options *options)
{
	char *list = options->tracepoints.count ? tracefs_read("available_events") : NULL;
	bool added = true;

	for (char *rest = list; rest && *rest && added;) {
		char *name = strsep(&rest, "\n"), *folder;
		bool wanted = false;

		array_for_each(pattern, &options->tracepoints)
			wanted |= pattern_matches(*pattern, name);
		if (!wanted || !strchr(name, ':'))
			continue;
		folder = must_strdup(name);
		*strchr(folder, ':') = '/';
		added = add_tracepoint(source, name, folder, NULL);
		free(folder);
	}
	free(list);
	return added;
}

static int by_id(const void *left, const void *right)
{
	return ORDER(((const struct tracepoint *)left)->id, ((const struct tracepoint *)right)->id);
}

static bool choose(struct event_source *source, const struct record_options *options)
{
	bool chosen = add_kernel_events(source, &options->kernel) &&
		      (!options->plan.probes.count || sdt_events_define(&source->probes, options));

	array_for_each(probe, &source->probes)
		chosen = chosen && add_tracepoint(source, probe->name, probe->tracepoint, probe);
	if (!chosen)
		return false;
	array_for_each(pattern, &options->kernel.tracepoints)
		pattern_report_unmatched(*pattern);
	array_for_each(pattern, &options->plan.probes)
		pattern_report_unmatched(*pattern);
	array_sort(&source->tracepoints, by_id);
	if (source->tracepoints.count > EVENT_LIMIT)
		say("-E names %zu events, and takes at most %d", source->tracepoints.count,
		    EVENT_LIMIT);
	return source->tracepoints.count <= EVENT_LIMIT;
}

/* Without the period in each sample, a tracepoint that counts nanoseconds makes one for each. */
bool event_source_follow(struct event_source *source, struct drain *drain, pid_t pid)
{
	array_for_each(tracepoint, &source->tracepoints) {
		const struct perf_event_attr attributes = {
			.type = PERF_TYPE_TRACEPOINT,
			.config = tracepoint->id,
			.sample_period = 1,
			.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		};
		int error = perf_reader_follow(source->reader, attributes, pid);

		if (error) {
			say("cannot trace %s: %s", tracepoint->name,
			    error == -EACCES ? "it needs CAP_PERFMON; run as root" :
					       perf_explain(error));
			destroy_source(&source->source);
			return false;
		}
	}
	source->roster = &drain->roster;
	drain_add_source(drain, &source->source);
	return true;
}

struct event_source *event_source_create(struct happenings *happenings,
					 const struct record_options *options)
{
	size_t bytes = (options->kernel.buffer_bytes ?: BUFFER_BYTES) / (size_t)get_nprocs();
	struct event_source *source;

	if (tracefs_missing()) {
		say("cannot trace the events of -E: it needs %s", tracefs_missing());
		return NULL;
	}
	loader_prepare(options->verbose);
	tep_set_loglevel(TEP_LOG_NONE);
	source = must_calloc(1, sizeof(*source));
	source->source = (struct source){ .poll = poll_source,
					  .destroy = destroy_source,
					  .has_dropped = has_dropped };
	source->happenings = happenings;
	source->reader = perf_reader_create(MAX(bytes, SMALLEST_RING_BYTES));
	source->formats = tep_alloc();
	if (!source->formats)
		die_of_no_memory();
	tep_set_long_size(source->formats, sizeof(long));
	trace_seq_init(&source->text);
	if (choose(source, options))
		return source;
	destroy_source(&source->source);
	return NULL;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct sdt_probe *)left)->name,
		      ((const struct sdt_probe *)right)->name);
}

void event_source_list(const struct record_options *options)
{
	struct module_cache *cache = module_cache_create(NULL);
	program_files files = program_files_open(options, cache);
	char *list = tracefs_read("available_events");

	for (char *rest = list; rest && *rest;)
		printf("[kernel event] %s\n", strsep(&rest, "\n"));
	array_for_each(file, &files) {
		sdt_list probes = sdt_read(module_image(file->module));

		array_sort(&probes, by_name);
		array_for_each(probe, &probes) {
			char *name = printable(probe->name);

			if (probe == probes.items || by_name(probe, probe - 1))
				printf("[SDT event] %s\n", name);
			free(name);
		}
		sdt_free(&probes);
	}
	if (tracefs_missing())
		say("the kernel's events are not listed: it needs %s", tracefs_missing());
	free(list);
	program_files_close(&files);
	module_cache_destroy(cache);
}
