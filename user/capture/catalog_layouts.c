/* Numbers the layouts: which modules a process has, and where. */
#include <string.h>

#include "user/capture/catalog_state.h"

/* Thousands of libraries that are loaded one by one would otherwise take the square of that. */
static const struct placement *keep_placements(struct catalog *catalog,
					       const struct placement *placements, size_t count)
{
	typeof(catalog->last_placements) *last = &catalog->last_placements;

	if (!last->items || count < last->count || count > last->capacity ||
	    memcmp(last->items, placements, last->count * sizeof(*placements)) != 0) {
		last->capacity = count + count / 4 + 1;
		last->items = must_calloc(last->capacity, sizeof(*placements));
		last->count = 0;
	}
	for (; last->count < count; last->count++)
		last->items[last->count] = placements[last->count];
	return last->items;
}

/* A library that comes and goes makes the same few again and again. */
uint32_t catalog_number_layout(struct catalog *catalog, const struct placement *placements,
			       size_t count)
{
	size_t bytes = count * sizeof(*placements);
	struct layout *layout;

	HASH_FIND(hh, catalog->layouts_by_content, placements, bytes, layout);
	if (layout)
		return layout->number;
	layout = must_calloc(1, sizeof(*layout));
	array_push(&catalog->layouts, layout);
	layout->number = catalog->layouts.count;
	layout->count = count;
	layout->placements = keep_placements(catalog, placements, count);
	HASH_ADD_KEYPTR(hh, catalog->layouts_by_content, layout->placements, bytes, layout);
	return layout->number;
}

uint32_t catalog_add_layout(struct catalog *catalog, const struct placement *placements,
			    size_t count)
{
	uint32_t number;

	pthread_mutex_lock(&catalog->lock);
	number = catalog_number_layout(catalog, count ? placements : &(struct placement){ 0 },
				       count);
	pthread_mutex_unlock(&catalog->lock);
	return number;
}

const struct placement *catalog_placement_at(const struct catalog *catalog, uint32_t number,
					     uint64_t address)
{
	const struct layout *layout;

	if (!number || number > catalog->layouts.count)
		return NULL;
	layout = catalog->layouts.items[number - 1];
	for (size_t at = 0; at < layout->count; at++) {
		const struct placement *placement = &layout->placements[at];
		uint64_t start, end;

		module_span(placement->module, &start, &end);
		if (address - placement->bias >= start && address - placement->bias < end)
			return placement;
	}
	return NULL;
}
