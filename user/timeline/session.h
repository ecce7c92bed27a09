/* A trace opened for reading: its names as they are printed, and the part of it that is wanted. */
#pragma once

#include "format/reader.h"
#include "user/filter/filter.h"
#include "user/symbols/demangle.h"

struct time_bound {
	enum {
		BOUND_NONE,
		BOUND_TIMESTAMP,
		BOUND_ELAPSED
	} kind;
	uint64_t ns;
};

struct session_options {
	const struct filter_options *filter; /* or NULL */
	ARRAY(uint32_t) tids; /* none means all */
	struct time_bound start, end;
	enum demangle_style demangle;
	const char *symbol_folder; /* --with-syms */
	bool library_names; /* --libname */
	bool bare_names; /* those of dropped functions get no mark, since a program compares them */
	uint64_t file_bytes; /* what lies beyond is not read; 0 for all */
	bool follow; /* read on while the trace grows */
	bool never_pauses; /* for that: the caller does the waiting */
	bool without_names; /* unless the trace has changes; there must be no filter */
	bool keeps_namesakes; /* functions that print the same are not summed up as one */
};

struct function_name {
	char *text; /* safe to print */
	uint32_t length;
	uint32_t first; /* the first function that prints the same; totals are kept under it */
	bool is_off_cpu;
	char *symbol; /* what patterns are matched with */
};

/* One of the outermost calls that the filter shows. */
struct outer_call {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t function;
	uint32_t task; /* in which it ended */
	uint32_t stack_id;
	bool returned;
	bool was_suspended;
};

struct session {
	const struct session_options *options;
	const char *path; /* for messages */
	int fd;
	struct trace_reader *reader;
	const struct trace_catalog *catalog;
	struct function_name *names; /* one for each function */
	struct filter_options filter_options; /* those given, and what the trace adds */
	struct filter *filter; /* or NULL */
	bool growing; /* it is followed, and more may come */
	uint64_t pause_ns; /* before the next look at it */
	bool rehearsed;
	bool is_slice; /* other threads read the rest of the range */
	bool continues; /* one of them has counted the calls that are open at the start */
	uint64_t start_ns, end_ns; /* the range, both included */
	const bool *wanted_tasks; /* one for each; or NULL */
	const struct outer_call *focus; /* nothing else is read; or NULL */

	/* What the events that were read have shown. */
	uint64_t lost_events;
	uint64_t unseen_returns;
};

/* @fd stays the caller's. Says what is wrong and returns NULL on failure. */
struct session *session_open(int fd, const char *path, const struct session_options *options);

/* Says what the trace lacks, as far as reading has shown it, and frees the session. */
void session_close(struct session *session);
void session_free(struct session *session); /* and says nothing */

typedef ARRAY(char *) sentence_list;

#define add_sentence(list, ...) array_push(list, must_format(__VA_ARGS__))

/* What session_close() will say that the trace lacks. */
sentence_list session_gaps(const struct session *session);
void sentences_free(sentence_list *sentences);

/* Waits a little, and takes in what a growing trace has gained. The names and the catalog move. */
void session_grow(struct session *session);

/* Of all tasks, wanted or not, and with those that a flight recorder dropped. */
uint64_t session_event_count(const struct session *session);

bool session_wants_task(const struct session *session, uint32_t task);

/* Whether @pattern fits the function with this number, as it would in a filter. */
bool session_matches(const struct session *session, struct pattern *pattern, uint32_t number);

typedef ARRAY(uint32_t) function_array;

/* Finds the first function of each name that the pattern @text matches. Says so if there is none.
 */
bool session_find_functions(const struct session *session, const char *option, const char *text,
			    enum pattern_syntax syntax, function_array *found);

/* The same, quietly, for a pattern that is tried on several traces. */
void session_match_functions(const struct session *session, struct pattern *pattern,
			     function_array *found);

/* The value of a line of `weft info`, or NULL. */
const char *session_info(const struct session *session, const char *key);

/* Without its folder, and safe to print. The caller frees it. */
char *session_program_name(const struct session *session);

const char *session_module_path(const struct session *session, uint32_t function);
