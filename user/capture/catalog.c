/* Numbers modules and functions, under one lock that also guards the planner. */
#include "user/capture/catalog.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/capture/catalog_state.h"
#include "user/capture/program.h"
#include "user/plan/allocators.h"
#include "user/plan/names.h"

/* Without these it lies a power of two from known_sites, and their first lines miss the L1 cache.
 */
#define SPARE_RECIPES 8192

#define NOT_IN_TRACE UINT32_MAX
#define GAP_LIMIT 20

struct listed_module {
	struct module *module;
	uint32_t number; /* for targets, from 1 */
	uint32_t in_trace;
	UT_hash_handle hh;
};

/* One that is no file, such as the kernel. */
struct named_module {
	char *name;
	uint32_t in_trace;
};

static struct listed_module *list_module(struct catalog *catalog, const struct module *module)
{
	struct listed_module *listed;

	HASH_FIND_PTR(catalog->modules_by_address, &module, listed);
	if (listed)
		return listed;
	listed = must_calloc(1, sizeof(*listed));
	array_push(&catalog->modules, listed);
	listed->module = (struct module *)module;
	listed->number = catalog->modules.count;
	listed->in_trace = NOT_IN_TRACE;
	HASH_ADD_PTR(catalog->modules_by_address, module, listed);
	return listed;
}

static uint32_t module_in_trace(struct catalog *catalog, const struct module *module)
{
	struct listed_module *listed = list_module(catalog, module);

	if (listed->in_trace == NOT_IN_TRACE) {
		struct trace_module entry = { module_path(module), module_build_id(module) };

		listed->in_trace = trace_writer_add_module(catalog->writer, &entry);
	}
	return listed->in_trace;
}

static struct module *module_by_number(const struct catalog *catalog, uint32_t number)
{
	if (!number || number > catalog->modules.count)
		return NULL;
	return catalog->modules.items[number - 1]->module;
}

static void on_skip(void *context, const struct module *module, const char *name,
		    const char *reason)
{
	struct catalog *catalog = context;
	struct trace_skip skip = { name, reason, module_in_trace(catalog, module) };

	trace_writer_add_skip(catalog->writer, &skip);
	catalog->skipped++;
	if (catalog->options->plan.memory && name_is_allocator(name)) {
		array_push(&catalog->gaps, must_format("%s of %s is not followed, so allocations "
						       "may be missing and leaks false: %s",
						       name, module_path(module), reason));
		trace_writer_add_gap(catalog->writer, catalog->gaps.items[catalog->gaps.count - 1]);
	}
}

struct catalog *catalog_create(const struct record_options *options, struct module_cache *modules,
			       struct trace_writer *writer, struct filter *filter)
{
	struct catalog *catalog = must_calloc(1, sizeof(*catalog));
	struct plan_options plan = options->plan;

	pthread_mutex_init(&catalog->lock, NULL);
	catalog->options = options;
	catalog->cache = modules;
	catalog->writer = writer;
	catalog->filter = filter;
	catalog->filter_options = options->filter;
	catalog->cookbook = plan.cookbook = cookbook_create(options->values, options->filter);
	if (cookbook_captures(catalog->cookbook))
		catalog->recipes =
			must_calloc(TRACE_NUMBER_LIMIT + SPARE_RECIPES, sizeof(*catalog->recipes));
	catalog->planner = planner_create(&plan, on_skip, catalog);
	/* It never moves, so that pairing reads it without the lock. Untouched pages are free. */
	catalog->known_sites = must_calloc(SITE_ID_LIMIT, sizeof(uint32_t));
	catalog->known_sites[0] = 1;
	return catalog;
}

void catalog_share_gate(struct catalog *catalog, struct gate_settings *gate)
{
	catalog->gate = gate;
}

void catalog_close(struct catalog *catalog)
{
	const struct record_options *options = catalog->options;

	/* Kept for good: threads that still serve a target stop here until the process ends. */
	pthread_mutex_lock(&catalog->lock);
	if (catalog->skipped)
		say("%zu function%s could not be traced; `weft info --skipped` says why",
		    catalog->skipped, catalog->skipped == 1 ? "" : "s");
	if (catalog->dropped && !options->replayed)
		say("%zu function%s dropped to keep --budget=%g%%; `weft info` lists them",
		    catalog->dropped, catalog->dropped == 1 ? " was" : "s were",
		    100 * options->budget);
	for (size_t at = 0; at < options->plan.rule_count; at++)
		if (!options->plan.rules[at].is_implied)
			pattern_report_unmatched(options->plan.rules[at].pattern);
	filter_report_unmatched(options->filter, catalog->filter);
	cookbook_report(catalog->cookbook);
	array_for_each(gap, &catalog->gaps)
		if (!options->replayed)
			say("%s", *gap);
}

void catalog_add_gap(struct catalog *catalog, const char *format, ...)
{
	bool known = false;
	va_list arguments;
	char text[PATH_MAX];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&catalog->lock);
	if (catalog->gaps.count >= GAP_LIMIT)
		snprintf(text, sizeof(text), "more is missing than these lines list");
	array_for_each(gap, &catalog->gaps)
		known |= !strcmp(*gap, text);
	if (!known) {
		array_push(&catalog->gaps, must_strdup(text));
		trace_writer_add_gap(catalog->writer, text);
	}
	pthread_mutex_unlock(&catalog->lock);
}

uint32_t catalog_add_module(struct catalog *catalog, int fd)
{
	char *path = program_path_of(fd);
	struct module *module;
	uint32_t number;

	pthread_mutex_lock(&catalog->lock);
	module = module_cache_open(catalog->cache, fd);
	number = module ? list_module(catalog, module)->number : 0;
	pthread_mutex_unlock(&catalog->lock);
	if (!module)
		catalog_add_gap(catalog, "%s is not traced: it cannot be read as ELF", path);
	free(path);
	return number;
}

uint32_t catalog_plan(struct catalog *catalog, const struct request_module *modules, size_t count,
		      struct plan *plans)
{
	struct placement *placements = must_calloc_scratch(count, sizeof(*placements));
	struct module **loaded = must_calloc_scratch(count, sizeof(*loaded));
	uint32_t number = 0;
	size_t found = 0;

	pthread_mutex_lock(&catalog->lock);
	for (; found < count; found++) {
		loaded[found] = module_by_number(catalog, modules[found].number);
		if (!loaded[found])
			break;
		placements[found] = (struct placement){ modules[found].bias, loaded[found] };
	}
	if (found == count) {
		number = catalog_number_layout(catalog, placements, count);
		for (size_t at = 0; at < count; at++)
			if (modules[at].is_new)
				plans[at] = planner_plan(catalog->planner, loaded, count, at);
		*catalog->gate = planner_gate(catalog->planner);
	}
	pthread_mutex_unlock(&catalog->lock);
	free(loaded);
	free(placements);
	return number;
}

struct planner *catalog_lock(struct catalog *catalog, struct module_cache **modules)
{
	pthread_mutex_lock(&catalog->lock);
	*modules = catalog->cache;
	return catalog->planner;
}

void catalog_unlock(struct catalog *catalog)
{
	pthread_mutex_unlock(&catalog->lock);
}

void catalog_plan_failed(struct catalog *catalog, uint32_t number, int error)
{
	const struct module *module;

	pthread_mutex_lock(&catalog->lock);
	module = module_by_number(catalog, number);
	pthread_mutex_unlock(&catalog->lock);
	if (module)
		catalog_add_gap(catalog, "%s could not be patched: %s", module_path(module),
				error == ESTALE ? "its code in memory is not that of its file; a "
						  "debugger's breakpoint can cause that" :
						  strerror(error));
}

bool catalog_may_enter(struct catalog *catalog, int fd)
{
	char *path = program_path_of(fd);
	struct program_check check;

	pthread_mutex_lock(&catalog->lock);
	check = program_check(catalog->cache, fd);
	pthread_mutex_unlock(&catalog->lock);
	if (check.obstacle)
		catalog_add_gap(catalog, "%s was executed and is not traced: %s", path,
				check.obstacle);
	free(path);
	return !check.obstacle;
}

bool catalog_has_calls(struct catalog *catalog)
{
	bool has_any = false;

	pthread_mutex_lock(&catalog->lock);
	array_for_each(function, &catalog->functions)
		has_any |= !(function->about.flags & (FUNCTION_KERNEL | FUNCTION_EVENT));
	pthread_mutex_unlock(&catalog->lock);
	return has_any;
}

bool catalog_may_return_twice(const struct catalog *catalog)
{
	return __atomic_load_n(&catalog->may_return_twice, __ATOMIC_RELAXED);
}

const uint32_t *catalog_known_sites(const struct catalog *catalog)
{
	return catalog->known_sites;
}

static uint32_t add_function(struct catalog *catalog, struct trace_function function,
			     uint32_t module, const char *path)
{
	if (name_returns_twice(function.name))
		__atomic_store_n(&catalog->may_return_twice, true, __ATOMIC_RELAXED);
	function.module = module;
	function.name = must_strdup(function.name);
	function.source = function.source ? must_strdup(function.source) : NULL;
	array_push(&catalog->functions,
		   (struct listed_function){ .about = function, .module_path = must_strdup(path) });
	if (catalog->filter)
		filter_add_function(catalog->filter, &function, path);
	return trace_writer_add_function(catalog->writer, &function);
}

static uint32_t named_module_in_trace(struct catalog *catalog, const char *name)
{
	struct trace_module entry = { name, "" };
	uint32_t number;

	array_for_each(module, &catalog->named_modules)
		if (!strcmp(module->name, name))
			return module->in_trace;
	number = trace_writer_add_module(catalog->writer, &entry);
	array_push(&catalog->named_modules, (struct named_module){ must_strdup(name), number });
	return number;
}

uint32_t catalog_number_function(struct catalog *catalog, const struct trace_function *function,
				 const char *module_name)
{
	return add_function(catalog, *function, named_module_in_trace(catalog, module_name),
			    module_name);
}

uint32_t catalog_number_code(struct catalog *catalog, const struct trace_function *function,
			     const struct module *module)
{
	return add_function(catalog, *function, module_in_trace(catalog, module),
			    module_path(module));
}

uint32_t catalog_add_function(struct catalog *catalog, const struct trace_function *function,
			      const char *module_name)
{
	uint32_t number;

	pthread_mutex_lock(&catalog->lock);
	number = catalog_number_function(catalog, function, module_name);
	pthread_mutex_unlock(&catalog->lock);
	return number;
}

uint32_t catalog_add_function_of(struct catalog *catalog, struct trace_function *function,
				 struct module *module)
{
	uint32_t number;

	pthread_mutex_lock(&catalog->lock);
	cookbook_add_source(catalog->cookbook, module, function);
	number = add_function(catalog, *function, module_in_trace(catalog, module),
			      module_path(module));
	pthread_mutex_unlock(&catalog->lock);
	return number;
}

static uint32_t function_of_site(struct catalog *catalog, uint32_t id)
{
	struct site site;
	uint32_t number;

	if (!id)
		return NO_FUNCTION;
	if (catalog->known_sites[id])
		return catalog->known_sites[id] - 1;
	if (!planner_site(catalog->planner, id, &site))
		return NO_FUNCTION;
	cookbook_add_source(catalog->cookbook, (struct module *)site.module, &site.function);
	number = catalog_number_code(catalog, &site.function, site.module);
	catalog->functions.items[catalog->functions.count - 1].site = id;
	catalog_publish_recipes(catalog, id, number);
	__atomic_store_n(&catalog->known_sites[id], number + 1, __ATOMIC_RELEASE);
	return number;
}

uint32_t catalog_function(struct catalog *catalog, uint32_t site)
{
	uint32_t number = __atomic_load_n(&catalog->known_sites[site], __ATOMIC_ACQUIRE);

	if (site && number)
		return number - 1;
	pthread_mutex_lock(&catalog->lock);
	number = function_of_site(catalog, site);
	pthread_mutex_unlock(&catalog->lock);
	return number;
}

uint32_t catalog_function_at(struct catalog *catalog, uint32_t layout, uint64_t address)
{
	const struct placement *placement;
	uint32_t number = NO_FUNCTION;

	pthread_mutex_lock(&catalog->lock);
	placement = catalog_placement_at(catalog, layout, address);
	if (placement)
		number = function_of_site(catalog,
					  planner_site_at(catalog->planner, placement->module,
							  address - placement->bias));
	pthread_mutex_unlock(&catalog->lock);
	if (!placement)
		catalog_add_gap(catalog, "calls of functions in no known module are left out");
	return number;
}
