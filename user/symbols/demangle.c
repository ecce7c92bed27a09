/* Turns C++ and Rust symbols into the names that weft prints. */
#include "user/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "user/base/memory.h"

/* libiberty's own limit refuses real names of 1 KB. Past ours, it might run out of stack. */
#define SYMBOL_LENGTH_LIMIT 16384
#define DISTINCT_LENGTH 100
#define INITIALIZER_PREFIX "_GLOBAL__sub_I_"

typedef ARRAY(char) text_t;

static void append(text_t *text, const char *bytes, size_t length)
{
	array_reserve(text, text->count + length + 1);
	memcpy(text->items + text->count, bytes, length);
	text->count += length;
}

static void append_string(text_t *text, const char *string)
{
	append(text, string, strlen(string));
}

static void append_printed(const char *bytes, size_t length, void *text)
{
	append(text, bytes, length);
}

static void append_identifier(text_t *text, const char *name, size_t length)
{
	static const char anonymous[] = "(anonymous namespace)";

	if (length == strlen(anonymous) && !memcmp(name, anonymous, length))
		append_string(text, "_GLOBAL__N_1");
	else
		append(text, name, length);
}

/* Walks the parsed name, so that template arguments, which can be enormous, are never printed. */
static void append_short(text_t *text, struct demangle_component *part)
{
	char number[16];

	switch (part->type) {
	case DEMANGLE_COMPONENT_NAME:
		append_identifier(text, part->u.s_name.s, (size_t)part->u.s_name.len);
		break;
	case DEMANGLE_COMPONENT_SUB_STD:
		append(text, part->u.s_string.string, strcspn(part->u.s_string.string, "<"));
		break;
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
	case DEMANGLE_COMPONENT_TAGGED_NAME:
		append_short(text, part->u.s_binary.left);
		append_string(text, "::");
		append_short(text, part->u.s_binary.right);
		break;
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
	case DEMANGLE_COMPONENT_RESTRICT_THIS:
	case DEMANGLE_COMPONENT_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_THUNK:
	case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
	case DEMANGLE_COMPONENT_COVARIANT_THUNK:
		append_short(text, part->u.s_binary.left);
		break;
	case DEMANGLE_COMPONENT_CTOR:
		append_short(text, part->u.s_ctor.name);
		break;
	case DEMANGLE_COMPONENT_DTOR:
		append_string(text, "~");
		append_short(text, part->u.s_dtor.name);
		break;
	case DEMANGLE_COMPONENT_CAST:
	case DEMANGLE_COMPONENT_CONVERSION:
		append_string(text, "operator(cast)");
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
		snprintf(number, sizeof(number), "$_%d", part->u.s_unary_num.num);
		append_string(text, number);
		break;
	default:
		cplus_demangle_print_callback(0, part, append_printed, text);
	}
}

static char *demangle_cxx_short(const char *symbol)
{
	void *memory = NULL;
	struct demangle_component *name =
		cplus_demangle_v3_components(symbol, DMGL_VERBOSE | DMGL_NO_RECURSE_LIMIT, &memory);
	text_t text = { 0 };

	if (name) {
		append_short(&text, name);
		free(memory);
	}
	return text.items;
}

/* Removes each ::<...>, in place. */
static char *without_generics(char *name)
{
	char *out = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (depth) {
			depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		} else if (!strncmp(at, "::<", 3) && strncmp(at, "::<impl ", 8) != 0) {
			depth = 1;
			at += 2;
		} else {
			*out++ = *at;
		}
	}
	*out = '\0';
	return name;
}

static char *demangle_mangled(const char *symbol, enum demangle_style style)
{
	char *name;

	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R') ||
	    strlen(symbol) > SYMBOL_LENGTH_LIMIT)
		return NULL;
	/* Rust's older scheme is C++'s, with a last part that is a hash. */
	name = symbol[1] == 'R' || strstr(symbol, "17h") ?
		       rust_demangle(symbol, style == DEMANGLE_FULL ? DMGL_VERBOSE : 0) :
		       NULL;
	if (name)
		return style == DEMANGLE_FULL ? name : without_generics(name);
	if (style == DEMANGLE_FULL)
		return cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
	if (style == DEMANGLE_TEMPLATES)
		return cplus_demangle_v3(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
	return demangle_cxx_short(symbol);
}

/* The parameters in @full, with their template arguments and qualifiers left out. */
static void append_parameters(text_t *text, const char *full)
{
	const char *end = strrchr(full, ')'), *start = end;
	size_t limit = text->count + DISTINCT_LENGTH, word = text->count;
	int depth = 0;

	for (; start && start > full && (depth += (*start == ')') - (*start == '(')); start--)
		continue;
	for (const char *at = start; at && at <= end && text->count < limit; at++) {
		if (*at == '<' || (depth && *at == '>')) {
			depth += *at == '<' ? 1 : -1;
		} else if (!depth && at[0] == ':' && at[1] == ':') {
			memset(text->items + word, 0, text->count - word);
			text->count = word;
			at++;
		} else if (!depth) {
			append(text, at, 1);
			word = strchr("( ", *at) ? text->count : word;
		}
	}
	if (text->count >= limit)
		append_string(text, "...)");
}

/* Takes over @full. */
static char *make_distinct(char *full, const char *symbol)
{
	char *simple, hash[sizeof("#ffffff")];
	text_t text = { 0 };

	if (!full || strlen(full) <= DISTINCT_LENGTH)
		return full;
	simple = demangle(symbol, DEMANGLE_SIMPLE);
	append_string(&text, simple ?: symbol);
	append_parameters(&text, full);
	snprintf(hash, sizeof(hash), "#%06x",
		 (uint32_t)crc32_z(0, (const Bytef *)full, strlen(full)) >> 8);
	append_string(&text, hash);
	free(simple);
	free(full);
	return text.items;
}

char *demangle(const char *symbol, enum demangle_style style)
{
	char *inner, *name;

	if (style == DEMANGLE_NONE)
		return NULL;
	if (style == DEMANGLE_DISTINCT)
		return make_distinct(demangle(symbol, DEMANGLE_FULL), symbol);
	if (strncmp(symbol, INITIALIZER_PREFIX, strlen(INITIALIZER_PREFIX)) != 0)
		return demangle_mangled(symbol, style);
	inner = demangle_mangled(symbol + strlen(INITIALIZER_PREFIX), style);
	name = inner ? must_format(INITIALIZER_PREFIX "%s", inner) : NULL;
	free(inner);
	return name;
}
