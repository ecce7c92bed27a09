/* The catalog's part in include/weft.h: a function for each name, and a filter for its switches. */
#include <string.h>

#include "format/annotation.h"
#include "user/capture/catalog_state.h"
#include "user/filter/kernel_filter.h"

#define NAME_LIMIT 100000

struct annotated {
	char *key;
	struct annotation_name name;
	UT_hash_handle hh;
};

static const struct kind {
	uint32_t flags;
	const char *module;
	struct value_field field;
} kinds[] = {
	[WEFT_BEGIN_] = { 0, ANNOTATION_MODULE, { 0 } },
	[WEFT_MARK_] = { FUNCTION_EVENT, EVENT_MODULE, { "text", .type = VALUE_STRING } },
	[WEFT_COUNTER_] = { FUNCTION_EVENT | FUNCTION_COUNTER,
			    EVENT_MODULE,
			    { "value", .type = VALUE_SIGNED, .size = 8 } },
	[WEFT_COUNTER_REAL_] = { FUNCTION_EVENT | FUNCTION_COUNTER,
				 EVENT_MODULE,
				 { "value", .type = VALUE_FLOAT, .size = 8 } },
};

/* Returns NULL if it is new, and @may_add is false. */
static const struct annotated *find(struct catalog *catalog, uint32_t request, const char *text,
				    bool may_add)
{
	const struct kind *kind = &kinds[request];
	char *key = must_format("%u %s", request, text);
	struct annotated *known;

	HASH_FIND_STR(catalog->annotated, key, known);
	if (known || !may_add) {
		free(key);
		return known;
	}
	known = must_calloc(1, sizeof(*known));
	known->key = key;
	known->name.function = catalog_number_function(
		catalog, &(struct trace_function){ strchr(key, ' ') + 1, .flags = kind->flags },
		kind->module);
	if (kind->field.name)
		known->name.shape = catalog_number_shape(
			catalog, &(struct value_shape){ SHAPE_DETAILS, 1, &kind->field });
	HASH_ADD_STR(catalog->annotated, key, known);
	return known;
}

struct annotation_name catalog_annotation(struct catalog *catalog, uint32_t request,
					  const char *text)
{
	const struct annotated *known;
	bool is_full;

	pthread_mutex_lock(&catalog->lock);
	known = find(catalog, request,
		     request == WEFT_MARK_ ? ANNOTATION_MARK_NAME :
		     *text		   ? text :
					     "<no name>",
		     request == WEFT_MARK_ || HASH_COUNT(catalog->annotated) < NAME_LIMIT);
	is_full = !known;
	if (is_full)
		known = find(catalog, request, "<other names>", true);
	pthread_mutex_unlock(&catalog->lock);
	if (is_full)
		catalog_add_gap(catalog,
				"scopes and counters have over %d names; the rest share one",
				NAME_LIMIT);
	return known ? known->name : (struct annotation_name){ 0 };
}

struct filter *catalog_expect_switches(struct catalog *catalog)
{
	pthread_mutex_lock(&catalog->lock);
	if (!catalog->filter) {
		catalog->filter = filter_create_idle(catalog->filter_options);
		array_for_each(function, &catalog->functions)
			filter_add_function(catalog->filter, &function->about,
					    function->module_path);
	}
	filter_expect_switches(catalog->filter);
	pthread_mutex_unlock(&catalog->lock);
	return catalog->filter;
}
