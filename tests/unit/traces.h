/* Makes traces in memory from given or random events, for the tests of all that reads them. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/event.h"
#include "user/base/memory.h"

#define FIRST_TID 100
#define START_NS UINT64_C(5000000000)

typedef ARRAY(struct event) event_list;

/* An event_sink_fn that appends to the event_list @list. */
void collect_events(void *list, const struct event *events, size_t count);

/* The same numbers on every run. */
uint32_t random_below(uint32_t limit);

struct event_mix {
	size_t count;
	uint32_t functions;
	bool plain; /* only entries and exits, and no frame left open */
	size_t dive; /* this many entries come first */
};

/* Times rise strictly, in multiples of 10 ns. */
event_list random_events(struct event_mix mix);

struct trace_recipe {
	const event_list *tasks; /* threads of one process, with tids from FIRST_TID */
	size_t task_count;
	const char *const *names; /* or NULL for f0, f1, ... */
	uint32_t functions;
	uint32_t flush_every; /* on average; 0 for full chunks */
	uint64_t max_bytes;
	int signal; /* that killed the first task */
};

/* Returns a descriptor. A function whose name starts with "lib" is a library call. */
int make_trace(struct trace_recipe recipe);

void assert_same_events(const event_list *actual, const event_list *expected);
