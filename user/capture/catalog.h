/*
 * The modules and functions of a recording. It stands between the planner, whose sites raw events
 * name, and the trace, which lists a function only once it has been called. Any thread may call.
 */
#pragma once

#include "format/allocation.h"
#include "format/request.h"
#include "format/writer.h"
#include "user/capture/record.h"

/* What has no function in the trace. */
#define NO_FUNCTION UINT32_MAX

struct catalog;

struct catalog *catalog_create(const struct record_options *options, struct module_cache *modules,
			       struct trace_writer *writer, struct filter *filter);

/* Keeps @gate, which targets read, as the plans so far allow. Call before the first plan. */
void catalog_share_gate(struct catalog *catalog, struct gate_settings *gate);

/* Once a running process is planned: a misspelt name is not to wait for the recording's end. */
void catalog_check_options(struct catalog *catalog);

/* Says what was skipped and what matched nothing. From then on the writer is left alone. */
void catalog_close(struct catalog *catalog);

/* Takes over @fd. Returns the module's number, or 0 if it is no usable file. */
uint32_t catalog_add_module(struct catalog *catalog, int fd);

/* Fills @plans for the new ones of @modules. Returns the layout's number, or 0 for bad input. */
uint32_t catalog_plan(struct catalog *catalog, const struct request_module *modules, size_t count,
		      struct plan *plans);

/* For an engine that plans by itself. Until it unlocks, it must call nothing else here. */
struct planner *catalog_lock(struct catalog *catalog, struct module_cache **modules);
void catalog_unlock(struct catalog *catalog);

/* The target could not apply a module's plan. */
void catalog_plan_failed(struct catalog *catalog, uint32_t module, int error);

/* Takes over @fd, a program that a target is about to execute. A no is explained in the trace. */
bool catalog_may_enter(struct catalog *catalog, int fd);

/* Says what the trace lacks, now and to every reader, once however often it is called. */
void catalog_add_gap(struct catalog *catalog, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/*
 * For each site id, its function's number plus 1, or 0 until catalog_function() has been asked.
 * Id 0, which exits carry, holds 1.
 */
const uint32_t *catalog_known_sites(const struct catalog *catalog);

/* Whether any function of the program has been called. */
bool catalog_has_calls(struct catalog *catalog);

/* Whether a function like setjmp has been called. */
bool catalog_may_return_twice(const struct catalog *catalog);

/* Numbers a function that is no site, such as the kernel's, in the module called @module_name. */
uint32_t catalog_add_function(struct catalog *catalog, const struct trace_function *function,
			      const char *module_name);

/* The same in a file's module, with its source line if that is wanted. */
uint32_t catalog_add_function_of(struct catalog *catalog, struct trace_function *function,
				 struct module *module);

/* The site that @function was numbered for, or 0. */
uint32_t catalog_site_of(struct catalog *catalog, uint32_t function);

/* Whether a filter or a trigger depends on it, or its values are asked for by name. */
bool catalog_is_named(struct catalog *catalog, uint32_t function);

/* Tells readers that its calls are missing after @time_ns, unless they know already. */
void catalog_note_drop(struct catalog *catalog, uint32_t function, uint64_t time_ns,
		       const char *reason, bool is_named);

/* Has the filter, which it makes if need be, go by @options. Returns it; NULL if it keeps all. */
struct filter *catalog_refilter(struct catalog *catalog, const struct filter_options *options);

/* From now on, targets skip nothing. */
void catalog_open_gate(struct catalog *catalog);

/* Says so if @pattern fits no function that is traced so far, or one that has been dropped. */
void catalog_check_pattern(struct catalog *catalog, struct pattern *pattern);

/* Copies @shape into the trace, and returns the number for its EVENT_VALUES. */
uint32_t catalog_add_shape(struct catalog *catalog, const struct value_shape *shape);

/* For each function, its recipes with their shapes, or NULL. It is NULL itself if none has any. */
const struct recipes *const *catalog_recipes(const struct catalog *catalog);

struct placement {
	uint64_t bias;
	struct module *module;
};

/* Numbers modules as they lie in a process that has not asked for plans. */
uint32_t catalog_add_layout(struct catalog *catalog, const struct placement *placements,
			    size_t count);

struct module_span {
	uint64_t start;
	uint64_t size;
};

/* Where the modules of a layout lie; an empty span ends them. */
const struct module_span *catalog_spans(struct catalog *catalog, uint32_t layout);

/* The function or the variable that begins at @address, or NULL. */
const char *catalog_symbol_at(struct catalog *catalog, uint32_t layout, uint64_t address);

/* The shape that names the call before @return_address, which is 0 for a tail call. */
uint32_t catalog_call_site(struct catalog *catalog, uint32_t layout, uint64_t return_address);

/*
 * The innermost frame of a call to the allocator at @site. Without callers, it is that of an
 * earlier call with this @hash, or 0.
 */
uint32_t catalog_stack(struct catalog *catalog, uint64_t hash, uint32_t site,
		       const struct raw_callers *callers, size_t count);

struct annotation_name {
	uint32_t function;
	uint32_t shape; /* of its value, if it has one */
};

/* For a scope, a mark or a counter of include/weft.h. */
struct annotation_name catalog_annotation(struct catalog *catalog, uint32_t request,
					  const char *text);

/* The program is about to switch tracing. Returns the filter, which is made if there was none. */
struct filter *catalog_expect_switches(struct catalog *catalog);

/* These give a function's number in the trace, or NO_FUNCTION. */
uint32_t catalog_function(struct catalog *catalog, uint32_t site);
uint32_t catalog_function_at(struct catalog *catalog, uint32_t layout, uint64_t address);
