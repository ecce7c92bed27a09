/* Makes tracepoints of SDT probes. The kernel then fetches their arguments and sets semaphores. */
#pragma once

#include "format/value.h"
#include "user/capture/record.h"

#define SDT_ARGUMENT_LIMIT 12

struct sdt_event {
	char *name; /* PROVIDER:NAME */
	char *tracepoint; /* GROUP/EVENT; its fields have the names of these */
	struct value_field fields[SDT_ARGUMENT_LIMIT];
	uint32_t field_count;
};

typedef ARRAY(struct sdt_event) sdt_events;

/* For those that -E asks for. Says what is wrong and returns false on failure. */
bool sdt_events_define(sdt_events *events, const struct record_options *options);

/* No perf event may be open for them. */
void sdt_events_remove(sdt_events *events);
