/* What the formats of weft dump share. */
#pragma once

#include "user/output/escape.h"

struct dump {
	struct session *session;
	const struct view_options *options;
	struct output *output;
	uint64_t sample_period_ns; /* 0 if calls were traced */
	sentence_list notes; /* what this format has left out */
};

/* Says what is wrong and returns false on failure. */
typedef bool dump_fn(struct dump *dump);

enum dump_trait {
	DUMP_BINARY = 1 << 0,
	DUMP_COMPARES = 1 << 1, /* it takes --diff */
};

struct dump_format {
	const char *name;
	dump_fn *write;
	unsigned traits;
};

dump_fn dump_raw, dump_chrome, dump_perfetto, dump_csv, dump_folded, dump_svg, dump_pprof,
	dump_graphviz, dump_mermaid_page, dump_mermaid_text, dump_page;

/* Says @text, which it takes over, and keeps it for dump_notes(). */
void dump_add_note(struct dump *dump, char *text);
void dump_note_no_calls(struct dump *dump);

/*
 * All that a reader of the export must know: that it holds samples, and what it lacks. Some of that
 * shows only once the trace has been read. The caller frees the list.
 */
sentence_list dump_notes(const struct dump *dump);

/* Writes each note between @before and @after. */
void dump_print_notes(const struct dump *dump, const char *before, const char *after,
		      const struct escaping *escaping);

enum frame_kind {
	FRAME_USER,
	FRAME_LIBRARY,
	FRAME_KERNEL,
	FRAME_OFF_CPU,
	FRAME_EVENT,
	FRAME_KINDS
};

enum frame_kind frame_kind_of(const struct trace_function *function);

/* "kernel", "off-cpu" and so on; every frame of a sampled trace is a "sample". */
const char *dump_category(const struct dump *dump, uint32_t function);
