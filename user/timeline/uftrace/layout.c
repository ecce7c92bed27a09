/* Gives each function's specs a shape in the trace, and decodes the values that they describe. */
#include "user/timeline/uftrace/layout.h"

#include <string.h>
#include <sys/param.h>

typedef ARRAY(struct value_name) name_list;

static const struct {
	char format;
	enum value_type type;
} types[] = {
	{ 'd', VALUE_INTEGER }, { 'i', VALUE_SIGNED }, { 'u', VALUE_UNSIGNED },
	{ 'x', VALUE_HEX },	{ 'o', VALUE_OCTAL },  { 'c', VALUE_CHAR },
	{ 'f', VALUE_FLOAT },	{ 'e', VALUE_ENUM },   { 's', VALUE_STRING },
	{ 'S', VALUE_STRING },	{ 'p', VALUE_SYMBOL }, { 't', VALUE_LABEL },
};

static enum value_type type_of(const struct spec *spec)
{
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (types[i].format == spec->format)
			return types[i].type;
	return VALUE_TYPES;
}

static bool is_possible(const struct spec *spec)
{
	enum value_type type = type_of(spec);

	if (type == VALUE_STRING || type == VALUE_LABEL)
		return true;
	if (type == VALUE_FLOAT)
		return spec->size == 4 || spec->size == 8 || spec->size == 10;
	return type != VALUE_TYPES && spec->size && spec->size <= 8 && powerof2(spec->size);
}

/* Reads A, B = 5, C} as C does. */
static void read_enumerators(name_list *names, const char *text)
{
	for (uint64_t value = 0;; value++) {
		char *rest;
		size_t length;

		text += strspn(text, " ,");
		length = strcspn(text, " =,}");
		if (!length)
			return;
		rest = (char *)text + length + strspn(text + length, " ");
		if (*rest == '=')
			value = strtoull(rest + 1, &rest, 0);
		array_push(names,
			   (struct value_name){ must_format("%.*s", (int)length, text), value });
		text = rest;
	}
}

static name_list enumerators_of(const struct layouts *layouts, const struct code_module *module,
				const struct spec *spec)
{
	char *opening = must_format("enum %.*s {", spec->type_length, spec->type);
	const char *found = NULL;
	name_list names = { 0 };

	array_for_each(text, &module->enums)
		found = found ?: strstr(*text, opening);
	found = found ?: strstr(layouts->specs.enums, opening);
	if (found)
		read_enumerators(&names, found + strlen(opening));
	free(opening);
	return names;
}

static struct value_field field_of(const struct layouts *layouts, const struct code_module *module,
				   const struct spec *spec)
{
	struct value_field field = { .type = type_of(spec) };

	if (spec->format != 'f' && spec->index <= UINT8_MAX)
		field.argument = spec->index;
	if (field.type == VALUE_LABEL)
		field.text = must_format("%.*s{%s}", spec->type_length, spec->type,
					 spec->size ? "..." : "");
	else if (spec->format == 'S')
		field.text = must_strdup("s");
	else if (field.type != VALUE_STRING)
		field.size = spec->size;
	if (field.type == VALUE_ENUM) {
		name_list names = enumerators_of(layouts, module, spec);

		/* uftrace saves the whole register, of which an enum fills half. */
		field.size = MIN(field.size, sizeof(int));
		field.names = names.items;
		field.name_count = names.count;
	}
	return field;
}

static uint32_t add_shape(const struct layouts *layouts, const struct code_module *module,
			  const spec_list *specs, enum side side)
{
	ARRAY(struct value_field) fields = { 0 };
	struct value_shape shape = { .role = side == SIDE_ENTRY ? SHAPE_ARGUMENTS : SHAPE_RESULT };
	uint32_t number;

	array_for_each(spec, specs)
		array_push(&fields, field_of(layouts, module, spec));
	shape.fields = fields.items;
	shape.field_count = fields.count;
	number = trace_writer_add_shape(layouts->sessions->modules->folder->writer, &shape);
	array_for_each(field, &fields) {
		for (uint32_t i = 0; i < field->name_count; i++)
			free((void *)field->names[i].name);
		free((void *)field->names);
		free((void *)field->text);
	}
	array_free(&fields);
	return number;
}

static struct layout *create(struct layouts *layouts, const struct code_symbol *symbol,
			     enum side side)
{
	struct layout *layout = must_calloc(1, sizeof(*layout));
	bool possible = true;

	array_push(&layouts->all, layout);
	layout->specs = specs_of(&layouts->specs, symbol, side);
	array_for_each(spec, &layout->specs)
		possible &= is_possible(spec);
	if (!possible)
		array_free(&layout->specs);
	if (layout->specs.count)
		layout->shape = add_shape(layouts, symbol->module, &layout->specs, side);
	return layout;
}

const struct layout *layouts_get(struct layouts *layouts, struct code_symbol *symbol,
				 enum side side)
{
	if (!symbol->layouts[side])
		symbol->layouts[side] = create(layouts, symbol, side);
	return symbol->layouts[side]->specs.count ? symbol->layouts[side] : NULL;
}

void layouts_free(struct layouts *layouts)
{
	array_for_each(layout, &layouts->all) {
		array_free(&(*layout)->specs);
		free(*layout);
	}
	array_free(&layouts->all);
	specs_free(&layouts->specs);
}

static void put_pointer(struct layouts *layouts, const struct payload *payload, uint64_t address,
			struct values *values)
{
	struct place place =
		sessions_locate(layouts->sessions, payload->space, address, payload->time_ns);
	const struct code_symbol *symbol = place.module ? modules_find(layouts->sessions->modules,
								       place.module, place.offset) :
							  NULL;

	values_put_symbol(values, address,
			  symbol && symbol->address == place.offset ? symbol->name : NULL);
}

static void put_value(struct layouts *layouts, const struct payload *payload,
		      const struct spec *spec, const uint8_t *data, size_t size,
		      struct values *values)
{
	uint64_t number = 0;

	switch (spec->format) {
	case 's':
	case 'S':
		/* Later versions mark a null pointer so; the first write the text NULL. */
		if (size == 4 && !memcmp(data, "\xff\xff\xff\xff", size))
			values_put_no_string(values, 0);
		else
			values_put_string(values, data, strnlen((const char *)data, size), false);
		break;
	case 'p':
		memcpy(&number, data, size);
		put_pointer(layouts, payload, number, values);
		break;
	case 'e':
		values_put_bytes(values, data, MIN(size, sizeof(int)));
		break;
	case 't':
		break;
	default:
		values_put_bytes(values, data, size);
	}
}

/* Each value is padded to four bytes, and all of them to eight. A string's length comes first. */
ssize_t layout_decode(struct layouts *layouts, const struct layout *layout,
		      const struct payload *payload, struct values *values)
{
	size_t at = 0;

	values_begin(values, layout->shape);
	array_for_each(spec, &layout->specs) {
		uint16_t size = spec->size;

		if (spec->format == 's' || spec->format == 'S') {
			if (at + sizeof(size) > payload->available)
				return -1;
			memcpy(&size, payload->data + at, sizeof(size));
			at += sizeof(size);
		}
		if (at + size > payload->available)
			return -1;
		put_value(layouts, payload, spec, payload->data + at, size, values);
		at = roundup(at + size, 4);
	}
	at = roundup(at, 8);
	return at <= payload->available ? (ssize_t)at : -1;
}
