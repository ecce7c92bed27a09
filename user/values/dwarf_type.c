/* Turns DWARF's types into weft's. Pointers are followed only to characters and to strings. */
#include "user/values/dwarf_type.h"

#include <dwarf.h>
#include <string.h>
#include <sys/param.h>

#include "user/base/hash.h"

/* Damaged DWARF may hold a type that contains itself. */
#define DEPTH_LIMIT 48
#define TYPE_BYTES_LIMIT (1u << 30)

struct known_type {
	const void *die;
	const struct type *type;
	UT_hash_handle hh;
};

/* Each is a class whose name starts so, with a pointer and a member that holds the length. */
static const struct text_class {
	const char *prefix;
	const char *length;
	const char *suffix;
} text_classes[] = {
	{ "basic_string<char,", "_M_string_length", "s" },
	{ "basic_string_view<char,", "_M_len", "sv" },
	{ "basic_string_view<char,", "__size_", "sv" },
	{ "basic_string_view<char,", "__size", "sv" },
	{ "&str", "length", "" },
	{ "&mut str", "length", "" },
	{ "String", "len", "" },
};

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) ? otherwise :
											number;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag = false;

	return !dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) && flag;
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute found;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target);
}

int die_language(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static const char *name_of(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return name ? name : "";
}

static uint32_t size_of(Dwarf_Die *die)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(die, &size) || size > TYPE_BYTES_LIMIT ? 0 : (uint32_t)size;
}

static struct type *read_float(struct dwarf_types *types, const char *name, uint32_t size)
{
	if (size == 2 * POINTER_BYTES && !strstr(name, "128"))
		return type_long_double(types->pool);
	return type_scalar(types->pool, VALUE_FLOAT, size);
}

static struct type *read_complex(struct dwarf_types *types, Dwarf_Die *die, uint32_t size)
{
	const struct type *part = read_float(types, name_of(die), size / 2);
	struct type *type = type_create(types->pool, TYPE_STRUCT, size);

	type->is_complex = true;
	type->align = part->align;
	array_push(&type->members, (struct member){ "re", part, .offset = 0 });
	array_push(&type->members, (struct member){ "im", part, .offset = part->size });
	return type;
}

static struct type *read_base(struct dwarf_types *types, Dwarf_Die *die)
{
	uint64_t encoding = die_number(die, DW_AT_encoding, 0);
	uint32_t size = size_of(die);

	if (encoding == DW_ATE_complex_float && size >= POINTER_BYTES)
		return read_complex(types, die, size);
	if (!size)
		return type_create(types->pool, TYPE_VOID, 0);
	if (size > 2 * POINTER_BYTES || !powerof2(size))
		return NULL;
	if (encoding == DW_ATE_float)
		return size >= sizeof(float) ? read_float(types, name_of(die), size) : NULL;
	if (encoding == DW_ATE_boolean)
		return type_scalar(types->pool, VALUE_BOOL, size);
	if (encoding == DW_ATE_UTF || !strcmp(name_of(die), "char"))
		return type_scalar(types->pool, VALUE_CHAR, size);
	if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		return type_scalar(types->pool, VALUE_SIGNED, size);
	if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char)
		return type_scalar(types->pool, VALUE_UNSIGNED, size);
	return NULL;
}

static struct type *read_enum(struct dwarf_types *types, Dwarf_Die *die)
{
	struct type *type = type_scalar(types->pool, VALUE_ENUM, size_of(die));
	Dwarf_Die child;

	type->is_signed = dwarf_type_of(types, die)->is_signed;
	for_each_child(child, die) if (dwarf_tag(&child) == DW_TAG_enumerator) array_push(
		&type->names,
		(struct value_name){ name_of(&child), die_number(&child, DW_AT_const_value, 0) });
	return type->size && type->size <= POINTER_BYTES ? type : NULL;
}

static bool may_be_text(Dwarf_Die *die, const struct text_class *class)
{
	const char *name = name_of(die);

	if (strchr(class->prefix, '<'))
		return !strncmp(name, class->prefix, strlen(class->prefix));
	return !strcmp(name, class->prefix) && die_language(die) == DW_LANG_Rust;
}

static struct type *read_pointer(struct dwarf_types *types, Dwarf_Die *die)
{
	Dwarf_Die target;
	bool followed = false;

	if (die_follow(die, DW_AT_type, &target) && !dwarf_peel_type(&target, &target)) {
		followed = dwarf_tag(&target) == DW_TAG_base_type &&
			   dwarf_tag(die) == DW_TAG_pointer_type;
		for (size_t i = 0; i < COUNT_OF(text_classes); i++)
			followed |= may_be_text(&target, &text_classes[i]);
	}
	return type_pointer_to(types->pool, followed ? dwarf_type_of(types, die) : NULL);
}

static struct type *read_array(struct dwarf_types *types, Dwarf_Die *die)
{
	struct type *type = type_create(types->pool, TYPE_ARRAY, size_of(die));

	type->is_blob = true;
	type->element = dwarf_type_of(types, die);
	type->by_reference = type->element->by_reference;
	type->is_vector = die_flag(die, DW_AT_GNU_vector);
	if (!type->is_vector)
		type->align = type->element->align;
	return type;
}

static struct member read_member(struct dwarf_types *types, Dwarf_Die *die)
{
	struct member member = { name_of(die), dwarf_type_of(types, die),
				 .bit_size = (uint8_t)die_number(die, DW_AT_bit_size, 0) };
	uint64_t bit = 8 * die_number(die, DW_AT_data_member_location, 0) +
		       die_number(die, DW_AT_data_bit_offset, 0);

	/* The older form counts from the top of the storage unit. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		bit += 8 * die_number(die, DW_AT_byte_size, member.type->size) -
		       die_number(die, DW_AT_bit_offset, 0) - member.bit_size;
	member.offset = (uint32_t)MIN(bit / 8, TYPE_BYTES_LIMIT);
	member.bit_offset = bit % 8;
	return member;
}

/* Finds the first member, at any depth, called @name; or with NULL the first pointer. */
static bool find_member(const struct type *type, const char *name, uint32_t *offset)
{
	array_for_each(member, &type->members) {
		uint32_t inner = 0;

		if ((name ? !strcmp(member->name, name) : member->type->format == VALUE_SYMBOL) ||
		    find_member(member->type, name, &inner)) {
			*offset = member->offset + inner;
			return true;
		}
	}
	return false;
}

static void recognise_text(struct type *type, Dwarf_Die *die)
{
	for (const struct text_class *class = text_classes;
	     class < text_classes + COUNT_OF(text_classes); class ++) {
		if (may_be_text(die, class) && find_member(type, NULL, &type->pointer_at) &&
		    find_member(type, class->length, &type->length_at)) {
			type->kind = TYPE_TEXT;
			type->name = class->suffix;
			return;
		}
	}
}

/* Clang only declares a class that a library instantiates. */
static struct type *read_declaration(struct dwarf_types *types, Dwarf_Die *die)
{
	Dwarf_Die *scopes = NULL;
	bool is_string = may_be_text(die, text_classes) && dwarf_getscopes_die(die, &scopes) > 1 &&
			 !strcmp(name_of(&scopes[1]), "__cxx11");

	free(scopes);
	return is_string ? type_std_string(types->pool) : NULL;
}

static void add_alternative(struct dwarf_types *types, Dwarf_Die *die, struct type *type)
{
	struct member member;

	if (dwarf_tag(die) != DW_TAG_member)
		return;
	member = read_member(types, die);
	type->is_blob |= member.type->is_blob;
	array_push(&type->members, member);
}

/* Rust's enum becomes a union of its tag and its variants. */
static void read_variants(struct dwarf_types *types, Dwarf_Die *part, struct type *type)
{
	Dwarf_Die variant, content;

	type->kind = TYPE_UNION;
	for_each_child(variant, part)
	{
		add_alternative(types, &variant, type);
		if (dwarf_tag(&variant) == DW_TAG_variant && !dwarf_child(&variant, &content))
			add_alternative(types, &content, type);
	}
}

static struct type *read_struct(struct dwarf_types *types, Dwarf_Die *die)
{
	uint64_t convention = die_number(die, DW_AT_calling_convention, DW_CC_normal);
	struct type *type;
	Dwarf_Die child;

	if (dwarf_hasattr(die, DW_AT_declaration))
		return read_declaration(types, die);
	type = type_create(types->pool,
			   dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT,
			   size_of(die));
	type->is_blob = type->kind == TYPE_UNION;
	type->name = name_of(die);
	type->align = (uint32_t)MAX(1, die_number(die, DW_AT_alignment, 1) % TYPE_BYTES_LIMIT);
	for_each_child(child, die)
	{
		int tag = dwarf_tag(&child);
		struct member member;

		if (tag == DW_TAG_variant_part)
			read_variants(types, &child, type);
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_hasattr(&child, DW_AT_declaration) ||
		    dwarf_hasattr(&child, DW_AT_virtuality))
			continue;
		member = read_member(types, &child);
		type->by_reference |= member.type->by_reference;
		type->is_blob |= member.type->is_blob;
		if (member.offset % member.type->align == 0 && type->size % member.type->align == 0)
			type->align = MAX(type->align, member.type->align);
		type->align =
			MAX(type->align, die_number(&child, DW_AT_alignment, 1) % TYPE_BYTES_LIMIT);
		array_push(&type->members, member);
	}
	if (convention != DW_CC_normal)
		type->by_reference = convention == DW_CC_pass_by_reference;
	else
		type->by_reference |= cxx_class_is_nontrivial(die);
	recognise_text(type, die);
	return type;
}

/* A pointer to a member function is two words; to a data member, one. */
static struct type *read_member_pointer(struct dwarf_types *types, Dwarf_Die *die)
{
	struct type *word = type_scalar(types->pool, VALUE_SYMBOL, POINTER_BYTES), *pair;
	Dwarf_Die target;

	if (!die_follow(die, DW_AT_type, &target) || dwarf_peel_type(&target, &target) ||
	    dwarf_tag(&target) != DW_TAG_subroutine_type)
		return type_scalar(types->pool, VALUE_SIGNED, POINTER_BYTES);
	pair = type_create(types->pool, TYPE_STRUCT, 2 * POINTER_BYTES);
	pair->align = POINTER_BYTES;
	array_push(&pair->members, (struct member){ "", word, .offset = 0 });
	array_push(&pair->members, (struct member){ "", word, .offset = POINTER_BYTES });
	return pair;
}

/* A struct without a name takes that of its typedef. */
static const struct type *read_typedef(struct dwarf_types *types, Dwarf_Die *die)
{
	struct type *type = (struct type *)dwarf_type_of(types, die);

	if ((type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) && !*type->name)
		type->name = name_of(die);
	return type;
}

/* Returns NULL for what is unknown. */
static const struct type *read_type(struct dwarf_types *types, Dwarf_Die *die)
{
	Dwarf_Die in_type_unit;

	if (dwarf_hasattr(die, DW_AT_signature) && die_follow(die, DW_AT_signature, &in_type_unit))
		die = &in_type_unit;
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return read_base(types, die);
	case DW_TAG_enumeration_type:
		return read_enum(types, die);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type:
		return read_pointer(types, die);
	case DW_TAG_ptr_to_member_type:
		return read_member_pointer(types, die);
	case DW_TAG_array_type:
		return read_array(types, die);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return read_struct(types, die);
	case DW_TAG_typedef:
		return read_typedef(types, die);
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return dwarf_type_of(types, die);
	default:
		return NULL;
	}
}

const struct type *dwarf_type_of(struct dwarf_types *types, Dwarf_Die *owner)
{
	static const struct type none = { TYPE_VOID, .name = "", .align = 1 };
	static const struct type unknown = { TYPE_UNKNOWN, .name = "", .align = 1 };
	struct known_type *known;
	const struct type *type;
	Dwarf_Die target;

	if (!die_follow(owner, DW_AT_type, &target))
		return dwarf_hasattr_integrate(owner, DW_AT_type) ? &unknown : &none;
	HASH_FIND_PTR(types->known, &target.addr, known);
	if (known)
		return known->type;
	if (types->depth == DEPTH_LIMIT)
		return &unknown;
	known = must_calloc(1, sizeof(*known));
	*known = (struct known_type){ .die = target.addr, .type = &unknown };
	HASH_ADD_PTR(types->known, die, known);
	types->depth++;
	type = read_type(types, &target);
	types->depth--;
	return known->type = type ? type : &unknown;
}

void dwarf_types_free(struct dwarf_types *types)
{
	hash_destroy(types->known, free);
}
