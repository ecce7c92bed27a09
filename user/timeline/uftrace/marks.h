/* The events that uftrace records among a thread's calls, and their names in the trace. */
#pragma once

#include "format/value.h"
#include "user/filter/happening.h"
#include "user/timeline/uftrace/modules.h"

struct mark {
	char *name;
	uint64_t id; /* uftrace's; 0 if it comes from the kernel */
	uint32_t flags;
	uint32_t function;
	uint32_t shape;
};

struct marks {
	struct modules *modules;
	ARRAY(struct mark) all; /* the happenings, in their order; one for the unknown; the rest */
};

/* Reads events.txt, which names the program's own events. */
void marks_read(struct marks *marks);
void marks_free(struct marks *marks);

/* The function that stands for one of the kernel's events. */
uint32_t marks_happening(struct marks *marks, enum happening what);

/* The function for uftrace's event @id. Fills @values with its details, if it has any. */
uint32_t marks_decode(struct marks *marks, uint64_t id, const uint8_t *data, size_t size,
		      struct values *values);

/* The same for a task's new name. */
uint32_t marks_rename(struct marks *marks, const char *name, struct values *values);
