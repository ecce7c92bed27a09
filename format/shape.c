/* Writes a shape's fields and names, and checks them when it reads them back. */
#include "format/shape.h"

#include <stdlib.h>

#define NUMBER_BYTES_LIMIT 16

void shape_put(struct bytes *entry, const struct value_shape *shape)
{
	size_t name_count = 0;

	for (size_t at = 0; at < shape->field_count; at++)
		name_count += shape->fields[at].name_count;
	bytes_put_number(entry, shape->role);
	bytes_put_number(entry, shape->field_count);
	bytes_put_number(entry, name_count);
	for (size_t at = 0; at < shape->field_count; at++) {
		const struct value_field *field = &shape->fields[at];
		const uint64_t numbers[] = { field->type, field->size, field->argument,
					     field->members, field->name_count };

		bytes_put_string(entry, field->name);
		bytes_put_string(entry, field->text);
		for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
			bytes_put_number(entry, numbers[i]);
		for (size_t i = 0; i < field->name_count; i++) {
			bytes_put_string(entry, field->names[i].name);
			bytes_put_number(entry, field->names[i].value);
		}
	}
}

static bool scan_field(struct scanner *entry, struct value_field *field, struct value_name *names,
		       size_t name_limit)
{
	field->name = scan_string(entry);
	field->text = scan_string(entry);
	field->type = (uint8_t)scan_number(entry);
	field->size = (uint8_t)scan_number(entry);
	field->argument = (uint8_t)scan_number(entry);
	field->members = (uint16_t)scan_number(entry);
	field->name_count = (uint32_t)scan_number(entry);
	field->names = names;
	if (field->name_count > name_limit || field->type >= VALUE_TYPES ||
	    field->size > NUMBER_BYTES_LIMIT)
		return false;
	for (size_t i = 0; i < field->name_count; i++) {
		names[i].name = scan_string(entry);
		names[i].value = scan_number(entry);
	}
	return !entry->failed;
}

struct value_shape shape_scan(struct scanner *entry, bool *lacked_memory)
{
	const struct value_shape nothing = { .role = SHAPE_HIDDEN };
	uint64_t role = scan_number(entry);
	uint64_t field_count = scan_number(entry);
	uint64_t name_count = scan_number(entry);
	struct value_field *fields;
	struct value_name *names;

	if (role >= SHAPE_ROLES || !field_count || field_count > entry->left ||
	    name_count > entry->left)
		return nothing;
	fields = malloc(field_count * sizeof(*fields) + name_count * sizeof(*names));
	*lacked_memory |= !fields;
	if (!fields)
		return nothing;
	names = (struct value_name *)(fields + field_count);
	for (size_t i = 0; i < field_count; i++) {
		if (!scan_field(entry, &fields[i], names, name_count)) {
			free(fields);
			return nothing;
		}
		names += fields[i].name_count;
		name_count -= fields[i].name_count;
	}
	return (struct value_shape){ (uint32_t)role, (uint32_t)field_count, fields };
}
