/* weft dump: the table of formats, and the notes that each of them carries. */
#include "user/output/dump/dump.h"

#include <inttypes.h>
#include <unistd.h>

#include "user/base/message.h"

static const struct dump_format formats[] = {
	{ "raw", dump_raw, 0 },
	{ "chrome", dump_chrome, 0 },
	{ "perfetto", dump_perfetto, DUMP_BINARY },
	{ "csv", dump_csv, 0 },
	{ "flame-graph", dump_folded, DUMP_COMPARES },
	{ "svg", dump_svg, DUMP_COMPARES },
	{ "html", dump_page, 0 },
	{ "pprof", dump_pprof, DUMP_BINARY },
	{ "graphviz", dump_graphviz, 0 },
	{ "mermaid", dump_mermaid_page, 0 },
	{ "mermaid-text", dump_mermaid_text, 0 },
};

const struct dump_format *dump_format_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!strcmp(formats[i].name, name))
			return &formats[i];
	return NULL;
}

char *dump_format_names(void)
{
	char *names = must_strdup(formats[0].name);

	for (size_t i = 1; i < COUNT_OF(formats); i++) {
		char *longer = must_format("%s|%s", names, formats[i].name);

		free(names);
		names = longer;
	}
	return names;
}

void dump_add_note(struct dump *dump, char *text)
{
	say("%s", text);
	array_push(&dump->notes, text);
}

void dump_note_no_calls(struct dump *dump)
{
	dump_add_note(dump, must_strdup("there is no call to export, or the filters and the range "
					"leave none"));
}

sentence_list dump_notes(const struct dump *dump)
{
	const struct trace_catalog *catalog = dump->session->catalog;
	sentence_list notes = session_gaps(dump->session);

	if (dump->sample_period_ns)
		array_push(&notes, must_format("these are samples, not calls: each stands for "
					       "%" PRIu64 " ns of CPU time",
					       dump->sample_period_ns));
	if (catalog->skip_count)
		array_push(&notes, must_format("%zu of the functions could not be traced; "
					       "weft info --skipped lists them",
					       catalog->skip_count));
	array_for_each(note, &dump->notes)
		array_push(&notes, must_strdup(*note));
	return notes;
}

void dump_print_notes(const struct dump *dump, const char *before, const char *after,
		      const struct escaping *escaping)
{
	sentence_list notes = dump_notes(dump);

	array_for_each(note, &notes) {
		output_text(dump->output, before);
		output_escaped(dump->output, *note, escaping);
		output_text(dump->output, after);
	}
	sentences_free(&notes);
}

enum frame_kind frame_kind_of(const struct trace_function *function)
{
	if (function->flags & FUNCTION_OFF_CPU)
		return FRAME_OFF_CPU;
	if (function->flags & FUNCTION_EVENT)
		return FRAME_EVENT;
	if (function->flags & FUNCTION_KERNEL)
		return FRAME_KERNEL;
	return function->flags & FUNCTION_LIBRARY_CALL ? FRAME_LIBRARY : FRAME_USER;
}

const char *dump_category(const struct dump *dump, uint32_t function)
{
	static const char *const names[FRAME_KINDS] = { "user", "library", "kernel", "off-cpu",
							"event" };
	enum frame_kind kind = frame_kind_of(&dump->session->catalog->functions[function]);

	return dump->sample_period_ns && kind < FRAME_OFF_CPU ? "sample" : names[kind];
}

bool view_dump(struct session *session, const struct view_options *options, struct output *output)
{
	const struct dump_format *format = options->dump.format ?: formats;
	struct dump dump = { session, options, output,
			     .sample_period_ns = trace_sample_period_ns(session->reader) };
	bool written;

	if (format->traits & DUMP_BINARY && isatty(output->fd)) {
		say("--format=%s is binary, and would garble the terminal; add > FILE",
		    format->name);
		return false;
	}
	if (options->diff.path && !(format->traits & DUMP_COMPARES)) {
		say("--format=%s cannot show a --diff; svg and flame-graph can", format->name);
		return false;
	}
	written = format->write(&dump);
	sentences_free(&dump.notes);
	return written;
}
