/* What the parts of the catalog share. The functions here need its lock held. */
#pragma once

#include <pthread.h>

#include "user/base/hash.h"
#include "user/capture/catalog.h"

struct layout {
	UT_hash_handle hh;
	uint32_t number; /* from 1 */
	struct module_span *spans; /* made on demand */
	size_t count;
	const struct placement
		*placements; /* a layout that only adds to the last one shares them */
};

struct listed_function {
	struct trace_function about;
	const char *module_path;
	uint32_t site; /* or 0 */
	bool is_dropped;
};

struct catalog {
	pthread_mutex_t lock;
	const struct record_options *options;
	struct module_cache *cache;
	struct planner *planner;
	struct trace_writer *writer;
	struct filter *filter;
	const struct filter_options *filter_options; /* with the changes so far */
	struct gate_settings *gate;
	uint32_t *known_sites;

	ARRAY(struct listed_module *) modules;
	struct listed_module *modules_by_address;
	ARRAY(struct layout *) layouts;
	struct layout *layouts_by_content;
	ARRAY(struct placement) last_placements; /* they never move */
	ARRAY(struct named_module) named_modules;
	ARRAY(struct listed_function) functions;
	ARRAY(char *) gaps;
	size_t skipped;
	size_t dropped;
	bool may_return_twice; /* one of the functions */

	struct python_catalog *python; /* made on demand */
	struct cookbook *cookbook;
	const struct recipes **recipes; /* by function; it never moves */
	struct call_site *call_sites;
	uint32_t watch_marks[2]; /* of the CPU and of variables, plus 1 */

	struct stack_function *stack_functions;
	struct stack_place *places;
	struct branch *branches;
	struct hashed_stack *stacks;
	struct annotated *annotated;
};

const struct placement *catalog_placement_at(const struct catalog *catalog, uint32_t layout,
					     uint64_t address);
uint32_t catalog_number_layout(struct catalog *catalog, const struct placement *placements,
			       size_t count);
uint32_t catalog_number_function(struct catalog *catalog, const struct trace_function *function,
				 const char *module_name);
uint32_t catalog_number_shape(struct catalog *catalog, const struct value_shape *shape);
uint32_t catalog_number_code(struct catalog *catalog, const struct trace_function *function,
			     const struct module *module);

/* Numbers the shapes of @site, whose function has just been given @number. */
void catalog_publish_recipes(struct catalog *catalog, uint32_t site, uint32_t number);
