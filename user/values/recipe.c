/* Breaks a value down into fields, and captures the bytes that they need. */
#include "user/values/recipe.h"

#include <sys/param.h>

#include "format/ring.h"
#include "user/values/counter_steps.h"

/* So much of one value is captured and shown. */
#define VALUE_BYTES_LIMIT 128
#define FIELD_LIMIT 24
#define ELEMENT_LIMIT 8
#define NESTING_LIMIT 4

#define STRING_ROOM (sizeof(struct sample_string) + CAPTURE_STRING_BYTES)

/* Where the pieces of a value lie in the sample. */
struct captured {
	struct recipe *recipe;
	size_t first_field;
	size_t count;
	struct span {
		uint32_t offset;
		uint32_t size;
		uint16_t at;
	} spans[ABI_PIECE_LIMIT];
	uint16_t needs;
	uint16_t object_at;
};

void recipe_free(struct recipe *recipe)
{
	array_for_each(group, &recipe->groups) {
		array_free(&group->fields);
		array_free(&group->picks);
	}
	array_free(&recipe->groups);
	array_free(&recipe->steps);
	array_free(&recipe->strings);
}

static struct value_group *last_group(struct recipe *recipe)
{
	return &recipe->groups.items[recipe->groups.count - 1];
}

struct value_group *recipe_begin_group(struct recipe *recipe, uint32_t role)
{
	if (!recipe->groups.count)
		recipe->layout_at = NO_LAYOUT;
	recipe->watches |= role == GROUP_WATCH;
	array_push(&recipe->groups, (struct value_group){ .role = role });
	return last_group(recipe);
}

size_t recipe_bytes(const struct recipe *recipe)
{
	return recipe->fixed_bytes + recipe->strings.count * STRING_ROOM;
}

/* Returns false if the row is full. Otherwise its bytes lie at @at. */
static bool add_step(struct recipe *recipe, struct capture_step step, size_t size, uint16_t *at,
		     uint16_t *needs)
{
	bool reads = step.action >= CAPTURE_STACK;

	if (recipe_bytes(recipe) + capture_padded(size) > CAPTURE_ROW_BYTES ||
	    (reads && recipe->reads == CAPTURE_READ_LIMIT))
		return false;
	step.size = (uint16_t)(reads ? size : capture_padded(size));
	if (reads) {
		step.bit = (uint8_t)recipe->reads++;
		*needs |= 1u << step.bit;
	}
	array_push(&recipe->steps, step);
	*at = recipe->fixed_bytes;
	recipe->fixed_bytes += capture_padded(size);
	return true;
}

static void capture_piece(struct captured *value, struct abi_piece piece)
{
	struct span *last = value->count ? &value->spans[value->count - 1] : NULL;
	uint32_t limit = piece.step.action == CAPTURE_FLOAT_REGISTER ? 2 * POINTER_BYTES :
			 piece.step.action < CAPTURE_STACK	     ? POINTER_BYTES :
								       VALUE_BYTES_LIMIT;
	struct span span = { piece.offset, MIN(piece.size, limit), 0 };

	if (!span.size ||
	    (value->recipe->without_floats && piece.step.action == CAPTURE_FLOAT_REGISTER) ||
	    !add_step(value->recipe, piece.step, span.size, &span.at, &value->needs))
		return;
	if (last && last->offset + last->size == span.offset && last->at + last->size == span.at)
		last->size += span.size;
	else
		value->spans[value->count++] = span;
}

/* The object of @size bytes behind the pointer at @at. */
static struct captured capture_behind(const struct captured *holder, uint16_t at, uint32_t size)
{
	struct captured object = { holder->recipe, holder->first_field, .needs = holder->needs,
				   .object_at = at };

	capture_piece(&object, (struct abi_piece){ { CAPTURE_MEMORY, .from = at }, 0, size });
	return object;
}

static bool locate(const struct captured *value, uint64_t offset, uint32_t size, uint16_t *at)
{
	for (const struct span *span = value->spans; span < value->spans + value->count; span++) {
		if (offset >= span->offset &&
		    offset + size <= (uint64_t)span->offset + span->size) {
			*at = (uint16_t)(span->at + offset - span->offset);
			return true;
		}
	}
	return false;
}

static void add_label(struct recipe *recipe, const char *name, const char *text)
{
	array_push(&last_group(recipe)->fields,
		   (struct value_field){ .name = name, .text = text, .type = VALUE_LABEL });
}

static void add_field(struct recipe *recipe, struct value_field field, struct pick pick)
{
	array_push(&last_group(recipe)->fields, field);
	array_push(&last_group(recipe)->picks, pick);
}

static bool capture_layout(struct recipe *recipe)
{
	return recipe->layout_at != NO_LAYOUT ||
	       add_step(recipe, (struct capture_step){ .action = CAPTURE_LAYOUT }, POINTER_BYTES,
			&recipe->layout_at, NULL);
}

static struct value_field scalar_field(const struct type *type, const char *name)
{
	return (struct value_field){
		.name = name,
		.type = type->format,
		.size = (uint8_t)(type->is_long_double ? ABI_LONG_DOUBLE_BYTES : type->size),
		.name_count = (uint32_t)type->names.count,
		.names = type->names.items,
	};
}

static bool add_scalar(const struct captured *value, const struct member *member, uint64_t offset)
{
	struct value_field field = scalar_field(member->type, member->name);
	struct pick pick = { PICK_BYTES,	 member->bit_offset,
			     member->bit_size,	 member->type->is_signed,
			     .size = field.size, .needs = value->needs };
	size_t bytes = pick.bit_size ? howmany(pick.bit_offset + pick.bit_size, 8u) : field.size;

	if (!locate(value, offset, bytes, &pick.at) ||
	    (pick.bit_size && MAX(bytes, field.size) > sizeof(uint64_t)))
		return false;
	if (field.type == VALUE_SYMBOL && (pick.bit_size || !capture_layout(value->recipe)))
		field.type = VALUE_POINTER;
	if (pick.bit_size)
		pick.kind = PICK_BITS;
	else if (field.type == VALUE_SYMBOL)
		pick.kind = PICK_SYMBOL;
	else if (field.size == sizeof(uint32_t) || field.size == sizeof(uint64_t))
		pick.kind = field.size == sizeof(uint32_t) ? PICK_WORD : PICK_TWO_WORDS;
	add_field(value->recipe, field, pick);
	return true;
}

static bool add_string(const struct captured *value, const struct type *type, const char *name,
		       uint64_t offset)
{
	struct recipe *recipe = value->recipe;
	struct pick pick = { PICK_STRING, .needs = value->needs, .object_at = value->object_at };
	struct capture_step step = { .action = CAPTURE_STRING };

	if (!locate(value, offset + type->pointer_at, POINTER_BYTES, &pick.at) ||
	    recipe_bytes(recipe) + STRING_ROOM > CAPTURE_ROW_BYTES)
		return false;
	if (type->kind == TYPE_TEXT) {
		step.action = CAPTURE_COUNTED_STRING;
		if (!locate(value, offset + type->length_at, POINTER_BYTES, &step.size))
			return false;
	}
	step.from = pick.at;
	array_push(&recipe->strings, step);
	add_field(recipe, (struct value_field){ name, type->name, .type = VALUE_STRING }, pick);
	return true;
}

static bool add_text_behind(const struct captured *value, const struct member *member,
			    uint64_t offset)
{
	const struct type *text = member->type->element;
	struct captured object;
	uint16_t at;

	if (!locate(value, offset, POINTER_BYTES, &at))
		return false;
	object = capture_behind(value, at, MAX(text->pointer_at, text->length_at) + POINTER_BYTES);
	return add_string(&object, text, member->name, 0);
}

static bool add_characters(const struct captured *value, const struct member *member,
			   uint64_t offset)
{
	struct pick pick = { PICK_CHARACTERS, .needs = value->needs };

	for (pick.size = MIN(member->type->size, VALUE_BYTES_LIMIT); pick.size; pick.size--) {
		if (locate(value, offset, pick.size, &pick.at)) {
			pick.constant = pick.size < member->type->size;
			add_field(value->recipe,
				  (struct value_field){ member->name, .type = VALUE_STRING }, pick);
			return true;
		}
	}
	return false;
}

static void add_member(const struct captured *value, const struct member *member, uint64_t offset,
		       unsigned depth);

static void add_aggregate(const struct captured *value, const struct member *member,
			  uint64_t offset, unsigned depth)
{
	const struct type *type = member->type;
	struct value_group *group = last_group(value->recipe);
	const size_t head = group->fields.count;
	const uint32_t stride = type->kind == TYPE_ARRAY ? type->element->size : 0;
	const size_t count = stride ? type->size / stride : type->members.count;
	bool cut = type->kind == TYPE_UNION;

	array_push(&group->fields, (struct value_field){ member->name, depth ? "" : type->name,
							 .type = VALUE_STRUCT });
	for (size_t i = 0; i < count && !cut; i++) {
		struct member part =
			stride ? (struct member){ "", type->element, .offset = i * stride } :
				 type->members.items[i];

		/* An empty base class is no news. */
		if (part.type->kind == TYPE_STRUCT && !part.type->members.count)
			continue;
		cut = depth == NESTING_LIMIT || (stride && i == ELEMENT_LIMIT) ||
		      group->fields.count - value->first_field > FIELD_LIMIT ||
		      offset + part.offset >= VALUE_BYTES_LIMIT;
		if (cut)
			break;
		add_member(value, &part, offset + part.offset, depth + 1);
		group->fields.items[head].members++;
	}
	if (cut) {
		add_label(value->recipe, "", "...");
		group->fields.items[head].members++;
	}
}

static void add_member(const struct captured *value, const struct member *member, uint64_t offset,
		       unsigned depth)
{
	const struct type *type = member->type;
	bool added = true;

	if (type->kind == TYPE_SCALAR)
		added = add_scalar(value, member, offset);
	else if (type->kind == TYPE_C_STRING || type->kind == TYPE_TEXT)
		added = add_string(value, type, member->name, offset);
	else if (type->kind == TYPE_TEXT_POINTER)
		added = add_text_behind(value, member, offset);
	else if (type->kind == TYPE_ARRAY && type->element->format == VALUE_CHAR &&
		 type->element->size == 1)
		added = add_characters(value, member, offset);
	else if (type->kind >= TYPE_STRUCT)
		add_aggregate(value, member, offset, depth);
	else
		added = false;
	if (!added)
		add_label(value->recipe, member->name, type->kind == TYPE_VOID ? "()" : "?");
}

void recipe_add(struct recipe *recipe, const struct parameter *parameter, const char *name)
{
	const struct type *type = parameter->type;
	struct value_group *group = last_group(recipe);
	struct captured value = { recipe, .first_field = group->fields.count };

	if (parameter->is_constant && type->kind == TYPE_SCALAR && type->format != VALUE_FLOAT &&
	    type->format != VALUE_SYMBOL && type->size <= sizeof(parameter->constant)) {
		add_field(recipe, scalar_field(type, name),
			  (struct pick){ PICK_CONSTANT, .size = (uint16_t)type->size,
					 .constant = parameter->constant });
		return;
	}
	for (size_t i = 0; i < parameter->place.count && type->kind != TYPE_UNION; i++)
		capture_piece(&value, parameter->place.pieces[i]);
	if (parameter->place.indirect && value.count)
		value = capture_behind(&value, value.spans->at, type->size);
	if (!value.count && type->members.count && type->kind == TYPE_STRUCT)
		add_label(recipe, name, "?");
	else
		add_member(&value, &(struct member){ name, type, .offset = 0 }, 0, 0);
	if (type->kind == TYPE_SCALAR && group->role != SHAPE_RESULT)
		group->fields.items[value.first_field].argument = parameter_number(parameter);
}

void recipe_add_caller(struct recipe *recipe)
{
	struct pick pick = { .kind = PICK_CALLER };

	if (capture_layout(recipe) &&
	    add_step(recipe, (struct capture_step){ .action = CAPTURE_CALLER }, POINTER_BYTES,
		     &pick.at, NULL))
		array_push(&last_group(recipe)->picks, pick);
}

void recipe_find_shortcut(struct recipe *recipe)
{
	const struct sample head = { .row = recipe->row, .bytes = recipe->fixed_bytes };
	struct shortcut shortcut = { sample_word(head) | SAMPLE_KIND_BITS,
				     .room = (uint8_t)howmany(sizeof(head) + head.bytes,
							      RAW_BYTES) };

	if (recipe->groups.count != 1 || !recipe->row || recipe->reads || recipe->watches ||
	    recipe->counted || !recipe->fixed_bytes || recipe->fixed_bytes > UINT8_MAX)
		return;
	shortcut.shape = recipe->groups.items->shape;
	array_for_each(pick, &recipe->groups.items->picks) {
		const uint8_t words =
			pick->kind == PICK_SYMBOL ? POINTER_WORDS : pick->size / sizeof(uint32_t);

		if ((pick->kind > PICK_TWO_WORDS && pick->kind != PICK_SYMBOL) ||
		    pick->at + sizeof(uint64_t) > recipe->fixed_bytes ||
		    shortcut.piece_count == SHORTCUT_PIECES)
			return;
		shortcut.pieces[shortcut.piece_count++] =
			(struct shortcut_piece){ (uint8_t)pick->at, words };
		shortcut.word_count += words;
		if (pick->kind == PICK_SYMBOL)
			shortcut.layout_at = (uint8_t)recipe->layout_at;
	}
	recipe->shortcut = shortcut;
}

void recipe_add_counters(struct recipe *recipe, uint32_t reads)
{
	for (enum trigger_read read = 0; read < TRIGGER_READS; read++)
		if (reads & 1u << read &&
		    add_step(
			    recipe,
			    (struct capture_step){ CAPTURE_COUNTERS, .from = counter_source(read) },
			    reading_kinds[read].value_count * sizeof(uint64_t),
			    &recipe->counters[read].at, &recipe->counters[read].needs))
			recipe->counted |= 1u << read;
}
