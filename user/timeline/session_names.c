/* Names a session's functions as they are printed, and finds them by pattern. */
#include <string.h>
#include <sys/param.h>

#include "user/base/hash.h"
#include "user/base/message.h"
#include "user/base/parallel.h"
#include "user/symbols/module.h"
#include "user/timeline/changes.h"
#include "user/timeline/session_parts.h"

/* About a millisecond's work. */
#define SHARE_NAMES 1024

struct naming {
	const struct session *session;
	uint32_t first;
	uint64_t *dropped_ns; /* for each function */
};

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

static char *find_symbol(const struct session *session, struct module_cache *cache, uint32_t number)
{
	const struct trace_function *function = &session->catalog->functions[number];
	const struct trace_module *module = &session->catalog->modules[function->module];
	char *found = function->flags & FUNCTION_UNNAMED ?
			      symbols_find_name(cache, module->path, module->build_id,
						function->address) :
			      NULL;

	return found ?: must_strdup(function->name);
}

static void spell_name(const struct naming *naming, uint32_t number)
{
	const struct session *session = naming->session;
	const uint32_t flags = session->catalog->functions[number].flags;
	struct function_name *name = &session->names[number];
	char *whole =
		demangle(name->symbol, session->options->demangle) ?: must_strdup(name->symbol);

	if (session->options->library_names && flags & FUNCTION_LIBRARY_CALL) {
		char *bare = whole;

		whole = must_format("%s@%s", bare, basename(session_module_path(session, number)));
		free(bare);
	}
	name->text = make_printable(mark_if_dropped(session, whole, naming->dropped_ns[number]));
	name->is_off_cpu = flags & FUNCTION_OFF_CPU;
	name->length = (uint32_t)strlen(name->text);
}

static void spell_share(void *context, size_t share)
{
	const struct naming *naming = context;
	const size_t first = naming->first + share * SHARE_NAMES;

	for (size_t i = first;
	     i < MIN(first + SHARE_NAMES, naming->session->catalog->function_count); i++)
		spell_name(naming, (uint32_t)i);
}

static void find_namesakes(struct function_name *names, uint32_t count)
{
	struct namesake {
		UT_hash_handle hh;
	} *all = must_calloc(count, sizeof(*all)), *firsts = NULL, *first;

	for (uint32_t i = 0; i < count; i++) {
		unsigned hash;

		HASH_VALUE(names[i].text, names[i].length, hash);
		HASH_FIND_BYHASHVALUE(hh, firsts, names[i].text, names[i].length, hash, first);
		if (first)
			names[i].first = (uint32_t)(first - all);
		else
			HASH_ADD_KEYPTR_BYHASHVALUE(hh, firsts, names[i].text, names[i].length,
						    hash, &all[i]);
	}
	HASH_CLEAR(hh, firsts);
	free(all);
}

void session_name_functions(struct session *session, uint32_t first_new)
{
	struct module_cache *cache = module_cache_create(session->options->symbol_folder);
	uint32_t count = session->catalog->function_count;
	struct naming naming = { session, first_new, changes_drop_times(session) };

	session->names = must_realloc(session->names, count, sizeof(*session->names));
	for (uint32_t i = first_new; i < count; i++)
		session->names[i] =
			(struct function_name){ .symbol = find_symbol(session, cache, i),
						.first = i };
	run_in_parallel(howmany(count - first_new, SHARE_NAMES), spell_share, &naming);
	if (!session->options->keeps_namesakes)
		find_namesakes(session->names, count);
	free(naming.dropped_ns);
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
