/* Picks values from samples, by their recipes. Nothing in a sample is trusted. */
#include "user/capture/samples.h"

#include <string.h>
#include <sys/param.h>

/* A sample, and how far its strings have been read. */
struct reading {
	struct sampler *sampler;
	const struct recipe *recipe;
	const char *bytes; /* NULL if the target had no room for this recipe's row */
	const char *string;
	const char *end;
	uint16_t failed;
};

static inline struct reading start_reading(struct sampler *sampler, const struct recipe *recipe)
{
	for (const struct taken_sample *at = sampler->samples;
	     at < sampler->samples + sampler->count; at++)
		if (at->head.row == recipe->row && at->head.bytes >= recipe->fixed_bytes &&
		    recipe->row)
			return (struct reading){ sampler,
						 recipe,
						 at->bytes,
						 at->bytes + recipe->fixed_bytes,
						 at->bytes + at->head.bytes,
						 at->head.failed };
	return (struct reading){ sampler, recipe, .bytes = NULL };
}

static inline uint64_t number_at(const struct reading *reading, size_t at, size_t size)
{
	uint64_t number = 0;

	memcpy(&number, reading->bytes + at, size);
	return number;
}

bool sampler_search_modules(struct sampler *sampler, uint32_t layout, uint64_t address)
{
	uint64_t low = 0, high = UINT64_MAX;

	if (layout != sampler->layout || !sampler->spans) {
		sampler->layout = layout;
		sampler->spans = catalog_spans(sampler->catalog, layout);
		sampler->gaps[0].size = sampler->gaps[1].size = 0;
	}
	for (const struct module_span *span = sampler->spans; span->size; span++) {
		if (address - span->start < span->size)
			return true;
		if (span->start > address)
			high = MIN(high, span->start);
		else
			low = MAX(low, span->start + span->size);
	}
	sampler->gaps[1] = sampler->gaps[0];
	sampler->gaps[0] = (struct module_span){ low, high - low };
	return false;
}

static const struct known_place *look_up(const struct reading *reading, uint64_t address,
					 bool is_caller)
{
	struct sampler *sampler = reading->sampler;
	uint32_t layout = (uint32_t)number_at(reading, reading->recipe->layout_at, sizeof(layout));
	struct known_place *place =
		&sampler->places[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PLACE_CACHE_BITS)];

	if (place->address == address && place->layout == layout && place->is_caller == is_caller)
		return place;
	*place = (struct known_place){ address, layout, is_caller, 0, NULL };
	if (is_caller)
		place->shape = catalog_call_site(sampler->catalog, layout, address);
	else
		place->symbol = catalog_symbol_at(sampler->catalog, layout, address);
	return place;
}

static inline void pick_symbol(const struct reading *reading, uint64_t address,
			       struct values *values)
{
	uint32_t layout = (uint32_t)number_at(reading, reading->recipe->layout_at, sizeof(layout));

	values_put_symbol(
		values, address,
		!sampler_knows_gap(reading->sampler, layout, address) &&
				sampler_search_modules(reading->sampler, layout, address) ?
			look_up(reading, address, false)->symbol :
			NULL);
}

/* Reads past it even when @values is NULL, so that the next string is the right one. */
static bool pick_string(struct reading *reading, const struct pick *pick, struct values *values)
{
	struct sample_string head;
	const char *text = reading->string + sizeof(head);

	if (text > reading->end)
		return false;
	memcpy(&head, reading->string, sizeof(head));
	if (head.length > (size_t)(reading->end - text))
		return false;
	reading->string = text + capture_padded(head.length);
	if (!values)
		return false;
	if (pick->needs & reading->failed)
		values_put_no_string(values, number_at(reading, pick->object_at, sizeof(uint64_t)));
	else if (head.state >= STRING_NULL)
		values_put_no_string(values, number_at(reading, pick->at, sizeof(uint64_t)));
	else
		values_put_string(values, text, head.length, head.state == STRING_CUT);
	return true;
}

static uint64_t pick_bits(const struct reading *reading, const struct pick *pick)
{
	unsigned spare = 64 - pick->bit_size;
	uint64_t bits = number_at(reading, pick->at, howmany(pick->bit_offset + pick->bit_size, 8u))
			<< (spare - pick->bit_offset);

	return pick->is_signed ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
}

static void pick_rare(const struct reading *reading, const struct pick *pick, struct values *values)
{
	const char *bytes = reading->bytes + pick->at;
	uint64_t address;
	size_t length;

	switch (pick->kind) {
	case PICK_BITS:
		values_put_number(values, pick_bits(reading, pick), pick->size);
		break;
	case PICK_CONSTANT:
		values_put_number(values, pick->constant, pick->size);
		break;
	case PICK_CHARACTERS:
		length = strnlen(bytes, pick->size);
		values_put_string(values, bytes, length, length == pick->size && pick->constant);
		break;
	case PICK_CALLER:
		address = number_at(reading, pick->at, sizeof(address));
		values->shape = look_up(reading, address, true)->shape;
		break;
	default:
		values_put_bytes(values, bytes, pick->size);
	}
}

/* The words end at the first value that could not be read; the rest are shown as unknown. */
static inline __attribute__((always_inline)) const struct values *
pick_group_into(struct reading *reading, const struct value_group *group, uint32_t *room)
{
	struct values *values = &reading->sampler->values, *open = values;
	const struct pick *pick = group->picks.items, *end = pick + group->picks.count;

	values_begin_in(values, room, group->shape);
	for (; reading->bytes && pick < end; pick++) {
		if (pick->kind == PICK_STRING)
			open = pick_string(reading, pick, open) ? open : NULL;
		else if (!open || pick->needs & reading->failed)
			open = NULL;
		else if (pick->kind == PICK_WORD)
			values_put_word(values, (uint32_t)number_at(reading, pick->at, 4));
		else if (pick->kind == PICK_TWO_WORDS)
			values_put_number(values, number_at(reading, pick->at, 8), 8);
		else if (pick->kind == PICK_SYMBOL)
			pick_symbol(reading, number_at(reading, pick->at, 8), values);
		else
			pick_rare(reading, pick, values);
	}
	return values;
}

static const struct values *pick_group(struct reading *reading, const struct value_group *group)
{
	return pick_group_into(reading, group, reading->sampler->values.own_room);
}

const struct values *sampler_pick(struct sampler *sampler, const struct recipe *recipe,
				  struct sample head, const char *bytes, uint32_t *room)
{
	struct reading reading = {
		sampler, recipe, bytes, bytes + recipe->fixed_bytes, bytes + head.bytes, head.failed
	};

	return pick_group_into(&reading, recipe->groups.items, room);
}

/* Never 0, which stands for a value that has not been seen yet. */
static uint64_t fingerprint(const struct values *values)
{
	uint64_t hash = values->count + 1;

	for (size_t i = 0; i < values->count; i++)
		hash = (hash ^ hash >> 29 ^ values->words[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return hash | !hash;
}

/* A thread's first CPU is shown inside its first call; a variable's first value is no change. */
void sampler_watch(struct sampler *sampler, struct nesting *nesting, const struct recipe *recipe,
		   bool after_push)
{
	struct pairing *pairing = nesting->pairing;
	struct reading reading;

	if (!recipe->watches)
		return;
	reading = start_reading(sampler, recipe);
	array_for_each(group, &recipe->groups) {
		const struct values *values;
		uint64_t *last = &pairing->watched[group->watch], now;

		if (group->role != GROUP_WATCH || !reading.bytes)
			return;
		values = pick_group(&reading, group);
		now = fingerprint(values);
		if (now == *last || (!*last && !after_push))
			continue;
		if (*last || !group->is_variable) {
			nesting_emit(nesting, EVENT_MARK, group->mark);
			nesting_attach(nesting, values);
		}
		*last = now;
	}
}

void sampler_attach(struct sampler *sampler, struct nesting *nesting, const struct recipe *recipe)
{
	struct reading reading = start_reading(sampler, recipe);

	array_for_each(group, &recipe->groups) {
		const struct values *values = pick_group(&reading, group);

		if (group->role != GROUP_WATCH)
			nesting_attach(nesting, values);
	}
}

static const struct value_group *result_of(const struct recipe *exit)
{
	array_for_each(group, &exit->groups)
		if (group->role == SHAPE_RESULT)
			return group;
	return NULL;
}

void sampler_forgo_result(struct nesting *nesting, const struct recipe *exit)
{
	if (result_of(exit))
		nesting_attach_words(nesting, result_of(exit)->shape, NULL, 0);
}

static void hold(struct pairing *pairing, uint32_t shape, const uint32_t *words, size_t count)
{
	typeof(pairing->held_values) *held = &pairing->held_values;

	array_reserve(held, held->count + 1 + count);
	held->count += values_spell(held->items + held->count, 0, shape, words, count);
}

void sampler_hold(struct sampler *sampler, struct pairing *pairing, uint32_t function,
		  const struct recipes *recipes)
{
	struct reading reading = start_reading(sampler, &recipes->entry);

	pairing->held_function = function;
	pairing->held_values.count = 0;
	array_for_each(group, &recipes->entry.groups) {
		const struct values *values = pick_group(&reading, group);

		if (group->role != GROUP_WATCH)
			hold(pairing, values->shape, values->words, values->count);
	}
	if (result_of(&recipes->exit))
		hold(pairing, result_of(&recipes->exit)->shape, NULL, 0);
}

void sampler_release(struct nesting *nesting, uint32_t function)
{
	struct pairing *pairing = nesting->pairing;

	if (function == pairing->held_function)
		nesting_attach_events(nesting, pairing->held_values.items,
				      pairing->held_values.count);
	pairing->held_values.count = 0;
}
