/* Gives out site ids, and reports each function that cannot have one, once. */
#pragma once

#include "user/plan/planner.h"
#include "user/symbols/table.h"

/* A function, as patterns and traces name it. */
struct function {
	const struct module *module;
	const struct symbol *symbol; /* NULL if it has no name */
	uint64_t address;
	uint32_t size;
};

/* Room for "module+0xoffset". */
struct name_buffer {
	char text[320];
};

const char *function_name(const struct function *function, struct name_buffer *buffer);

struct site_record;

/* Starts as zeroes, with its callback. */
struct sites {
	planner_skip_fn *on_skip;
	void *context;
	struct gate_settings gate;
	uint32_t plan_count;
	struct site_record *by_key;
	ARRAY(struct site_record *) by_id;
};

void sites_free(struct sites *sites);

/* These give the same id whenever they are asked for the same thing; 0 when ids have run out. */
uint32_t sites_function_id(struct sites *sites, const struct function *function);
uint32_t sites_library_call_id(struct sites *sites, const struct module *definer,
			       const struct dynamic_symbol *definition);

/* NULL for an id that was never given out. */
struct site *sites_get(const struct sites *sites, uint32_t id);

void sites_skip(struct sites *sites, const struct function *function, const char *reason);
void sites_skip_id(struct sites *sites, uint32_t id, const char *reason);
void sites_skip_some_calls(struct sites *sites, uint32_t id);
