/* The catalog's part in values: it numbers shapes, and names the addresses that values hold. */
#include "user/capture/catalog_state.h"
#include "user/filter/kernel_filter.h"
#include "user/values/places.h"

struct call_site {
	struct call_site_key {
		const struct module *module;
		uint64_t address;
	} key;
	uint32_t shape;
	UT_hash_handle hh;
};

uint32_t catalog_number_shape(struct catalog *catalog, const struct value_shape *shape)
{
	if (catalog->filter)
		filter_add_shape(catalog->filter, shape);
	return trace_writer_add_shape(catalog->writer, shape);
}

uint32_t catalog_add_shape(struct catalog *catalog, const struct value_shape *shape)
{
	uint32_t number;

	pthread_mutex_lock(&catalog->lock);
	number = catalog_number_shape(catalog, shape);
	pthread_mutex_unlock(&catalog->lock);
	return number;
}

static uint32_t watch_mark(struct catalog *catalog, bool is_variable)
{
	const struct trace_function event = { is_variable ? "watch:var" : "watch:cpu",
					      .flags = FUNCTION_EVENT };
	uint32_t *mark = &catalog->watch_marks[is_variable];

	if (!*mark)
		*mark = catalog_number_function(catalog, &event, EVENT_MODULE) + 1;
	return *mark - 1;
}

static void number_shapes(struct catalog *catalog, struct recipe *recipe)
{
	array_for_each(group, &recipe->groups) {
		const struct value_shape shape = { group->role == GROUP_WATCH ? SHAPE_DETAILS :
										group->role,
						   (uint32_t)group->fields.count,
						   group->fields.items };

		group->shape = catalog_number_shape(catalog, &shape);
		if (group->role == GROUP_WATCH)
			group->mark = watch_mark(catalog, group->is_variable);
	}
	recipe_find_shortcut(recipe);
}

void catalog_publish_recipes(struct catalog *catalog, uint32_t site, uint32_t number)
{
	struct recipes *recipes = cookbook_find(catalog->cookbook, site);

	if (!recipes || number >= TRACE_NUMBER_LIMIT)
		return;
	number_shapes(catalog, &recipes->entry);
	number_shapes(catalog, &recipes->exit);
	catalog->recipes[number] = recipes;
}

const struct recipes *const *catalog_recipes(const struct catalog *catalog)
{
	return catalog->recipes;
}

const struct module_span *catalog_spans(struct catalog *catalog, uint32_t number)
{
	static const struct module_span none;
	struct layout *layout;

	pthread_mutex_lock(&catalog->lock);
	layout = number && number <= catalog->layouts.count ? catalog->layouts.items[number - 1] :
							      NULL;
	if (layout && !layout->spans) {
		layout->spans = must_calloc(layout->count + 1, sizeof(*layout->spans));
		for (size_t at = 0; at < layout->count; at++) {
			uint64_t start, end;

			module_span(layout->placements[at].module, &start, &end);
			layout->spans[at] =
				(struct module_span){ layout->placements[at].bias + start,
						      end - start };
		}
	}
	pthread_mutex_unlock(&catalog->lock);
	return layout ? layout->spans : &none;
}

const char *catalog_symbol_at(struct catalog *catalog, uint32_t layout, uint64_t address)
{
	const struct placement *placement;
	const char *symbol;

	pthread_mutex_lock(&catalog->lock);
	placement = catalog_placement_at(catalog, layout, address);
	symbol = placement ? place_symbol(placement->module, address - placement->bias) : NULL;
	pthread_mutex_unlock(&catalog->lock);
	return symbol;
}

static struct call_site *add_call_site(struct catalog *catalog, struct call_site_key key)
{
	struct call_site *site = must_calloc(1, sizeof(*site));
	char *text = key.module ? place_of_call((struct module *)key.module, key.address) :
				  must_strdup(key.address ? "from code in no module" :
							    "from a tail call");
	const struct value_field label = { .text = text, .type = VALUE_LABEL };

	site->key = key;
	site->shape =
		catalog_number_shape(catalog, &(struct value_shape){ SHAPE_CALL_SITE, 1, &label });
	HASH_ADD(hh, catalog->call_sites, key, sizeof(key), site);
	free(text);
	return site;
}

uint32_t catalog_call_site(struct catalog *catalog, uint32_t layout, uint64_t return_address)
{
	struct call_site_key key = { NULL, return_address != 0 };
	const struct placement *placement;
	struct call_site *site;

	pthread_mutex_lock(&catalog->lock);
	placement = catalog_placement_at(catalog, layout, return_address);
	if (placement)
		key = (struct call_site_key){ placement->module, return_address - placement->bias };
	HASH_FIND(hh, catalog->call_sites, &key, sizeof(key), site);
	if (!site)
		site = add_call_site(catalog, key);
	pthread_mutex_unlock(&catalog->lock);
	return site->shape;
}
