/* Names a session's functions as they are printed, and finds them by pattern. */
#include <string.h>

#include "user/base/message.h"
#include "user/base/sorted.h"
#include "user/symbols/module.h"
#include "user/timeline/changes.h"
#include "user/timeline/session_parts.h"

const char *session_module_path(const struct session *session, uint32_t function)
{
	return session->catalog->modules[session->catalog->functions[function].module].path;
}

/* Takes over @name. With the mark in its name, no view can show a part of a count as the whole. */
static char *mark_if_dropped(const struct session *session, char *name, uint64_t dropped_ns)
{
	char *time, *marked;

	if (dropped_ns == UINT64_MAX || session->options->bare_names)
		return name;
	time = changes_format_time(session, dropped_ns);
	marked = must_format("%s[dropped@%s]", name, time);
	free(time);
	free(name);
	return marked;
}

static void name_function(struct session *session, struct module_cache *cache, uint32_t number,
			  uint64_t dropped_ns)
{
	const struct trace_function *function = &session->catalog->functions[number];
	const struct trace_module *module = &session->catalog->modules[function->module];
	struct function_name *name = &session->names[number];
	bool qualified =
		session->options->library_names && (function->flags & FUNCTION_LIBRARY_CALL);
	char *demangled, *whole;

	if (function->flags & FUNCTION_UNNAMED)
		name->symbol =
			symbols_find_name(cache, module->path, module->build_id, function->address);
	if (!name->symbol)
		name->symbol = must_strdup(function->name);
	demangled = demangle(name->symbol, session->options->demangle);
	whole = must_format("%s%s%s", demangled ? demangled : name->symbol, qualified ? "@" : "",
			    qualified ? basename(module->path) : "");
	whole = mark_if_dropped(session, whole, dropped_ns);
	name->text = printable(whole);
	name->is_off_cpu = function->flags & FUNCTION_OFF_CPU;
	name->length = (uint32_t)strlen(name->text);
	free(whole);
	free(demangled);
}

static int by_text(const void *a, const void *b, void *context)
{
	const struct function_name *names = context;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	int order = strcmp(names[left].text, names[right].text);

	return order ? order : ORDER(left, right);
}

void session_name_functions(struct session *session, uint32_t first_new)
{
	struct module_cache *cache = module_cache_create(session->options->symbol_folder);
	uint32_t count = session->catalog->function_count;
	uint32_t *sorted = must_calloc(count, sizeof(*sorted));
	struct function_name *names = must_realloc(session->names, count, sizeof(*names));
	uint64_t *dropped_ns = changes_drop_times(session);

	session->names = names;
	memset(names + first_new, 0, (count - first_new) * sizeof(*names));
	for (uint32_t i = 0; i < count; i++) {
		if (i >= first_new)
			name_function(session, cache, i, dropped_ns[i]);
		sorted[i] = i;
	}
	qsort_r(sorted, count, sizeof(*sorted), by_text, names);
	for (uint32_t i = 0, first = sorted[0]; i < count; i++) {
		if (session->options->keeps_namesakes ||
		    strcmp(names[first].text, names[sorted[i]].text) != 0)
			first = sorted[i];
		names[sorted[i]].first = first;
	}
	free(sorted);
	free(dropped_ns);
	module_cache_destroy(cache);
}

bool session_matches(const struct session *session, struct pattern *pattern, uint32_t number)
{
	struct trace_function function = session->catalog->functions[number];

	function.name = session->names[number].symbol;
	return pattern_matches_module(pattern, session_module_path(session, number)) &&
	       pattern_matches_function(pattern, &function);
}

void session_match_functions(const struct session *session, struct pattern *pattern,
			     function_array *found)
{
	bool *taken = must_calloc(session->catalog->function_count, sizeof(*taken));

	for (uint32_t i = 0; i < session->catalog->function_count; i++) {
		const struct function_name *name = &session->names[i];

		if (taken[name->first] || !session_matches(session, pattern, i))
			continue;
		taken[name->first] = true;
		array_push(found, name->first);
	}
	free(taken);
}

bool session_find_functions(const struct session *session, const char *option, const char *text,
			    enum pattern_syntax syntax, function_array *found)
{
	struct pattern *pattern = pattern_create(option, text, syntax);

	if (!pattern)
		return false;
	session_match_functions(session, pattern, found);
	pattern_report_unmatched(pattern);
	pattern_destroy(pattern);
	return found->count;
}

char *session_program_name(const struct session *session)
{
	const char *path = session_info(session, INFO_SCRIPT) ?: session_info(session, "exe image");

	if (!path)
		path = session->catalog->task_count ? session->catalog->tasks[0].name :
						      TRACE_UNKNOWN_NAME;
	return printable(basename(path));
}
