/* Decides which functions of a module are traced. */
#include "user/plan/unit.h"

#include <string.h>

#include "user/base/sorted.h"
#include "user/plan/names.h"
#include "user/plan/uprobes.h"
#include "user/symbols/python_build.h"

/* Patches and trampolines reach each other by signed 32-bit distances. */
#define ADDRESS_LIMIT (1UL << 31)

static bool rule_applies(const struct patch_rule *rule, struct unit_key key)
{
	return pattern_has_module(rule->pattern) ?
		       pattern_matches_module(rule->pattern, module_path(key.module)) :
		       key.is_executable;
}

static bool rule_matches(const struct patch_rule *rule, struct module *module,
			 const struct function *function)
{
	struct name_buffer buffer;

	if (!function->symbol)
		return pattern_matches(rule->pattern, function_name(function, &buffer));
	for (const struct symbol *alias = function->symbol; alias;
	     alias = symbol_table_alias(module_symbols(module), alias))
		if (pattern_matches(rule->pattern, alias->name))
			return true;
	return false;
}

bool unit_wants(struct unit_key key, const struct plan_options *options,
		const struct function *function, bool by_default)
{
	bool wanted = by_default;

	for (size_t i = 0; i < options->rule_count; i++)
		if (rule_applies(&options->rules[i], key) &&
		    rule_matches(&options->rules[i], key.module, function))
			wanted = !options->rules[i].unpatch;
	return wanted && (function->size >= options->min_size || !function->size);
}

/* Whether some -P applies to the module of @key, or with NULL to any. */
static bool asks_for_patches(const struct plan_options *options, const struct unit_key *key)
{
	for (size_t i = 0; i < options->rule_count; i++)
		if (!options->rules[i].unpatch && (!key || rule_applies(&options->rules[i], *key)))
			return true;
	return false;
}

/* Whether its C would only bury the Python functions. One that has none to show is a C program. */
static bool yields_to_python(struct unit_key key, const struct plan_options *options)
{
	struct python_build build;

	if (!options->python || (!key.is_executable && options->python != PYTHON_FIRST))
		return false;
	build = python_build_of(key.module);
	if (key.is_executable && build.exists && !python_build_is_known(build))
		return false;
	return options->python == PYTHON_FIRST || python_is_interpreter(key.module);
}

/*
 * Among an interpreter's C functions, Python's frames find their place by the evaluator's. And the
 * hooks' own calls are none of the program's.
 */
static void choose_for_python(struct unit *unit, struct code *code)
{
	static const char *const unwanted[] = { PYTHON_THREAD_GETTERS };

	array_for_each(part, &code->parts) {
		const char *name = part->symbol ? part->symbol->name : "";

		if (!strcmp(name, PYTHON_EVALUATOR) && part->kind == PART_FUNCTION)
			part->traced = !part->reports_itself && unit->recorded.count;
		for (size_t i = 0; i < COUNT_OF(unwanted); i++)
			part->traced &= strcmp(name, unwanted[i]) != 0;
	}
}

static bool is_traced_by_default(const struct unit *unit, const struct plan_options *options)
{
	return unit->key.is_executable && !options->force && !options->memory_alone &&
	       !asks_for_patches(options, NULL) && !yields_to_python(unit->key, options);
}

static bool traces_everything(const struct unit *unit, const struct plan_options *options,
			      const struct code *code)
{
	if (!is_traced_by_default(unit, options))
		return false;
	array_for_each(part, &code->parts)
		if (part->calls_mcount || part->reports_itself)
			return false;
	return true;
}

/* Why @part cannot be traced, though it holds what the user would call a function; or NULL. */
static const char *obstacle_of(const struct unit *unit, const struct part *part, const char *name)
{
	if (part->hides_functions)
		return "no symbol or unwind entry marks the functions here";
	if (part->kind == PART_FRAGMENT && part->called && part->symbol)
		return "its stack is not as after a call";
	if (part->kind == PART_FUNCTION && !unit->allows_stubs && name_is_copied_code(name))
		return "its runtime copies it to other addresses";
	return NULL;
}

const struct recipes *unit_recipes(const struct unit *unit, const struct plan_options *options,
				   struct sites *sites, uint32_t id, bool by_probe)
{
	struct site *site = sites_get(sites, id);

	if (!site || !options->cookbook)
		return NULL;
	cookbook_add_source(options->cookbook, (struct module *)site->module, &site->function);
	return cookbook_prepare(
		options->cookbook, id, (struct module *)site->module, &site->function,
		by_probe ? BY_PROBE :
		unit->key.is_executable && !(site->function.flags & FUNCTION_LIBRARY_CALL) ?
			   IN_EXECUTABLE :
			   IN_LIBRARY);
}

static void choose_functions(struct unit *unit, const struct plan_options *options,
			     struct sites *sites, struct code *code)
{
	bool everything = traces_everything(unit, options, code);

	unit->recorded.count = 0;
	array_for_each(part, &code->parts) {
		struct function function = function_of_part(code, part);
		const char *name = part->symbol ? part->symbol->name : "";
		const char *obstacle = obstacle_of(unit, part, name);

		if (name_is_toolchain_code(name)) {
			part->kind = PART_FRAGMENT;
			continue;
		}
		if (name_tolerates_stub(name) && !part->calls_without_frame)
			part->reads_return_address = false;
		if ((part->kind != PART_FUNCTION && !obstacle) ||
		    !unit_wants(unit->key, options, &function,
				everything || part->calls_mcount || part->reports_itself))
			continue;
		if (obstacle) {
			sites_skip(sites, &function, obstacle);
			continue;
		}
		array_push(&unit->recorded, part->start);
		part->reports_itself &= !options->for_running; /* to libc, which ignores it */
		part->traced = !part->reports_itself;
		part->reports_values = part->reports_itself &&
				       cookbook_captures(options->cookbook) &&
				       unit_recipes(unit, options, sites,
						    sites_function_id(sites, &function), false);
		unit->makes_stubs |= part->traced && unit->allows_stubs;
	}
	if (options->python && python_build_is_known(python_build_of(unit->key.module)))
		choose_for_python(unit, code);
}

static void mark_intercepts(const struct unit *unit, struct sites *sites, struct code *code)
{
	array_for_each(intercept, &unit->intercepts) {
		const struct symbol *symbol = &intercept->symbol;
		struct part *part = parts_find(&code->parts, symbol->address);

		if (intercept->obstacle || !part || part->start != symbol->address ||
		    part->kind != PART_FUNCTION) {
			sites_skip(sites,
				   &(struct function){ code->module, symbol, symbol->address, 0 },
				   intercept->obstacle ?:
							 "its unwind entry shows no function there");
			continue;
		}
		if (!part->symbol)
			part->symbol = symbol;
		part->always_guarded = intercept->kind == GUARD_ONLY;
		part->intercepted = intercept->kind != GUARD_ONLY;
		part->intercept = intercept->kind;
	}
}

static void mark_allocators(const struct unit *unit, struct sites *sites, struct code *code)
{
	array_for_each(allocator, &unit->allocators) {
		const struct symbol *symbol = &allocator->symbol;
		struct part *part = parts_find(&code->parts, symbol->address);

		if (!part || part->start != symbol->address || part->kind != PART_FUNCTION) {
			sites_skip(sites,
				   &(struct function){ code->module, symbol, symbol->address, 0 },
				   "its unwind entry shows no function there");
			continue;
		}
		if (!part->symbol)
			part->symbol = symbol;
		part->allocates = true;
		part->allocator_form = allocator->form;
	}
}

static struct code *survey(struct unit *unit, const struct plan_options *options,
			   struct sites *sites)
{
	struct module *module = unit->key.module;
	part_list parts = { 0 };
	struct code *code;

	if (unit->is_surveyed) {
		code = code_survey(module, &unit->imports);
		choose_functions(unit, options, sites, code);
	} else {
		array_for_each(intercept, &unit->intercepts)
			parts_add_one(module, &parts, intercept->symbol.address,
				      intercept->symbol.size);
		array_for_each(allocator, &unit->allocators)
			parts_add_one(module, &parts, allocator->symbol.address,
				      allocator->symbol.size);
		code = code_survey_parts(module, &unit->imports, &parts);
	}
	mark_intercepts(unit, sites, code);
	mark_allocators(unit, sites, code);
	return code;
}

/* Whether any of its functions may be chosen, or must be known for the walks of --memory. */
static bool has_own_hooks(const struct unit *unit, const struct plan_options *options)
{
	return is_traced_by_default(unit, options) || asks_for_patches(options, &unit->key) ||
	       imports_include_hook(&unit->imports) || unit->intercepts.count || options->memory;
}

struct unit *unit_create(struct unit_key key, const struct plan_options *options,
			 struct sites *sites)
{
	const struct image *image = module_image(key.module);
	const struct dynamic *dynamic = module_dynamic(key.module);
	struct unit *unit = must_calloc(1, sizeof(*unit));
	bool yields;

	unit->key = key;
	if (!image_is_native(image))
		return unit;
	if (image->end >= ADDRESS_LIMIT) {
		sites_skip(sites,
			   &(struct function){ .module = key.module, .address = image->start },
			   "its module reaches beyond 2 GB");
		return unit;
	}
	if (image_code_end(image) > image->start + ARCH_CODE_LIMIT_BYTES) {
		sites_skip(sites,
			   &(struct function){ .module = key.module, .address = image->start },
			   "its module has more code than a jump can cross");
		return unit;
	}
	yields = yields_to_python(key, options);
	unit->traces_library_calls = !options->no_libcall && !yields &&
				     !module_is_loader(key.module) &&
				     (key.is_executable || options->nest_libcall);
	if (options->memory_alone && !imports_show_instrumentation(dynamic))
		unit->traces_library_calls = false;
	unit->is_surveyed = (key.is_executable && !yields) || unit->traces_library_calls ||
			    asks_for_patches(options, &key) ||
			    imports_show_instrumentation(dynamic);
	unit->allows_stubs = !options->entries_only &&
			     !(unit->is_surveyed && names_show_stack_walker(key.module));
	intercepts_find(key.module, unit->is_surveyed, cookbook_captures(options->cookbook),
			options->farewells, &unit->intercepts);
	if (options->memory && !module_is_loader(key.module))
		allocators_find(key.module, key.is_executable, &unit->allocators);
	if (unit->is_surveyed)
		imports_read(dynamic, &unit->imports);
	unit->has_only_library_calls = unit->is_surveyed && !has_own_hooks(unit, options);
	if (!unit->has_only_library_calls)
		unit->code = survey(unit, options, sites);
	return unit;
}

void unit_destroy(struct unit *unit)
{
	array_for_each(plan, &unit->plans) {
		free(plan->call_hooks);
		free((void *)plan->plan.bytes);
		array_free(&plan->plan.moves);
		uprobe_plan_destroy(plan->plan.uprobes);
	}
	array_free(&unit->plans);
	array_free(&unit->imports);
	array_free(&unit->stand_ins);
	array_free(&unit->intercepts);
	array_free(&unit->allocators);
	array_free(&unit->recorded);
	code_destroy(unit->code);
	free(unit);
}

struct code *unit_take_code(struct unit *unit, const struct plan_options *options,
			    struct sites *sites)
{
	struct code *code = unit->code ? unit->code : survey(unit, options, sites);

	unit->code = NULL;
	return code;
}

static int compare_addresses(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool unit_records(const struct unit *unit, uint64_t address)
{
	return unit->recorded.count && bsearch(&address, unit->recorded.items, unit->recorded.count,
					       sizeof(address), compare_addresses);
}
