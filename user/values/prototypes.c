/* Parses declarations of functions, typedefs, structs, enums and flags. docs/values.md has more. */
#include "user/values/prototypes.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "user/base/embed.h"
#include "user/base/hash.h"
#include "user/base/message.h"
#include "user/base/user_file.h"
#include "user/base/utf8.h"

EMBED(types_text, "user/values/types.protos");
EMBED(flags_text, ARCH_FOLDER "/flags.protos");
EMBED(libc_text, "user/values/libc.protos");

struct prototype {
	const char *name; /* a tag is "struct NAME" */
	const struct type *type; /* NULL for a function */
	struct signature signature;
	UT_hash_handle hh;
};

struct parser {
	struct prototype **table;
	struct type_pool *pool;
	const char *path;
	const char *token; /* of length 0 at the end, and after an error */
	size_t length;
	unsigned line;
	bool failed;
};

static const struct {
	const char *name;
	enum value_type format;
	uint8_t size;
} base_types[] = {
	{ "char", VALUE_CHAR, 1 },	   { "short", VALUE_SIGNED, 2 },
	{ "int", VALUE_SIGNED, 4 },	   { "long", VALUE_SIGNED, 8 },
	{ "float", VALUE_FLOAT, 4 },	   { "double", VALUE_FLOAT, 8 },
	{ "bool", VALUE_BOOL, 1 },	   { "_Bool", VALUE_BOOL, 1 },
	{ "hex", VALUE_HEX, 8 },	   { "hex32", VALUE_HEX, 4 },
	{ "octal", VALUE_OCTAL, 4 },	   { "signed", VALUE_SIGNED, 4 },
	{ "unsigned", VALUE_UNSIGNED, 4 },
};

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte == '.';
}

static void advance(struct parser *parser)
{
	const char *at = parser->token + parser->length, *end;

	for (;; at = end) {
		if (*at == '#' || !strncmp(at, "//", 2))
			end = at + strcspn(at, "\r\n");
		else if (!strncmp(at, "/*", 2) && (end = strstr(at + 2, "*/")))
			end += 2;
		else if (blank_length(at))
			end = at + blank_length(at);
		else
			break;
		for (; at < end; at++)
			parser->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
	}
	parser->token = at;
	for (parser->length = 0; is_word_byte(at[parser->length]);)
		parser->length++;
	if (!parser->length && *at)
		while (continues_character(at[++parser->length]))
			continue;
}

static void fail(struct parser *parser, const char *expected)
{
	if (!parser->failed && parser->length)
		say("%s:%u: expected %s, not '%.*s'", parser->path, parser->line, expected,
		    (int)parser->length, parser->token);
	else if (!parser->failed)
		say("%s:%u: expected %s, but the file ends", parser->path, parser->line, expected);
	parser->failed = true;
	parser->token = "";
	parser->length = 0;
}

static bool accept(struct parser *parser, const char *text)
{
	if (strlen(text) != parser->length || strncmp(parser->token, text, parser->length) != 0)
		return false;
	advance(parser);
	return true;
}

static void expect(struct parser *parser, char mark)
{
	if (!accept(parser, (char[]){ mark, '\0' }))
		fail(parser, (char[]){ '\'', mark, '\'', '\0' });
}

/* Returns "" if no word comes next. */
static const char *take_name(struct parser *parser, const char *prefix)
{
	char *name;

	if (!is_word_byte(*parser->token))
		return "";
	name = must_format("%s%.*s", prefix, (int)parser->length, parser->token);
	advance(parser);
	return type_pool_keep(parser->pool, name);
}

static uint64_t take_number(struct parser *parser)
{
	bool negative = accept(parser, "-");
	char *end;
	uint64_t number = strtoull(parser->token, &end, 0);

	if (!isdigit((unsigned char)*parser->token) || end != parser->token + parser->length)
		fail(parser, "a number");
	advance(parser);
	return negative ? -number : number;
}

static struct prototype *find(struct prototype *table, const char *name, size_t length)
{
	struct prototype *found;

	HASH_FIND(hh, table, name, length, found);
	return found;
}

/* A later declaration replaces an earlier one. */
static void declare(struct parser *parser, const char *name, const struct type *type,
		    struct signature signature)
{
	struct prototype *entry = find(*parser->table, name, strlen(name));

	if (!entry) {
		entry = must_calloc(1, sizeof(*entry));
		entry->name = name;
		HASH_ADD_KEYPTR(hh, *parser->table, name, strlen(name), entry);
	}
	array_free(&entry->signature.arguments);
	entry->type = type;
	entry->signature = signature;
}

static const struct type *parse_declarator(struct parser *parser, const char **name,
					   bool in_struct);

static void parse_names(struct parser *parser, struct type *type)
{
	for (uint64_t value = 0; *parser->token && *parser->token != '}'; value++) {
		const char *name = take_name(parser, "");

		if (!*name)
			fail(parser, "a name");
		if (accept(parser, "="))
			value = take_number(parser);
		array_push(&type->names, (struct value_name){ name, value });
		if (!accept(parser, ","))
			break;
	}
}

static void parse_members(struct parser *parser, struct type *type)
{
	while (*parser->token && *parser->token != '}') {
		struct member member = { 0 };

		member.type = parse_declarator(parser, &member.name, true);
		member.offset = roundup(type->size, member.type->align);
		type->size = member.offset + member.type->size;
		type->align = MAX(type->align, member.type->align);
		array_push(&type->members, member);
		expect(parser, ';');
	}
	type->size = roundup(type->size, type->align);
}

/* Returns NULL for a tag that is not declared. */
static const struct type *parse_tagged(struct parser *parser, bool is_struct,
				       enum value_type format)
{
	const char *tag = take_name(parser, is_struct ? "struct " : "");
	struct prototype *known = find(*parser->table, tag, strlen(tag));
	struct type *type;

	if (!accept(parser, "{"))
		return known	 ? known->type :
		       is_struct ? NULL :
				   type_scalar(parser->pool, VALUE_SIGNED, 4);
	type = is_struct ? type_create(parser->pool, TYPE_STRUCT, 0) :
			   type_scalar(parser->pool, format, 4);
	if (is_struct && *tag)
		type->name = strchr(tag, ' ') + 1;
	(is_struct ? parse_members : parse_names)(parser, type);
	expect(parser, '}');
	declare(parser, tag, type, (struct signature){ 0 });
	return type;
}

static void skip_qualifiers(struct parser *parser)
{
	while (accept(parser, "const") || accept(parser, "volatile") || accept(parser, "extern") ||
	       accept(parser, "restrict") || accept(parser, "__restrict"))
		continue;
}

/* Joins words such as `unsigned long int`. Returns NULL if none comes next. */
static const struct type *parse_base_type(struct parser *parser)
{
	struct type *type = NULL;

	for (size_t i = 0; i < COUNT_OF(base_types); i++) {
		if (!accept(parser, base_types[i].name))
			continue;
		if (!type)
			type = type_scalar(parser->pool, base_types[i].format, base_types[i].size);
		else if (base_types[i].format == VALUE_FLOAT)
			type = type_long_double(parser->pool);
		else if (base_types[i].size != sizeof(int))
			type->size = type->align = base_types[i].size;
		else if (base_types[i].format == VALUE_UNSIGNED)
			type->format = VALUE_UNSIGNED;
		i = (size_t)-1;
	}
	return type;
}

/* Any name will do for what a pointer points to. */
static const struct type *parse_type(struct parser *parser)
{
	const struct type *type;
	struct parser start;

	skip_qualifiers(parser);
	start = *parser;
	if (accept(parser, "void")) {
		type = type_create(parser->pool, TYPE_VOID, 0);
	} else if (accept(parser, "struct") || accept(parser, "union")) {
		type = parse_tagged(parser, true, VALUE_STRUCT);
		type = *start.token == 's' ? type : NULL;
	} else if (accept(parser, "enum") || accept(parser, "flags")) {
		type = parse_tagged(parser, false, *start.token == 'e' ? VALUE_ENUM : VALUE_FLAGS);
	} else if (!(type = parse_base_type(parser)) && is_word_byte(*parser->token)) {
		struct prototype *known = find(*parser->table, parser->token, parser->length);

		type = known ? known->type : NULL;
		advance(parser);
	}
	for (skip_qualifiers(parser); parser->token != start.token && accept(parser, "*");
	     skip_qualifiers(parser))
		type = type_pointer_to(parser->pool, type);
	if (type)
		return type;
	start.failed = parser->failed;
	fail(&start, "a type that is declared above, or a pointer");
	*parser = start;
	return type_create(parser->pool, TYPE_UNKNOWN, 0);
}

static void skip_parameters(struct parser *parser)
{
	expect(parser, '(');
	for (unsigned depth = 1; depth && parser->length; advance(parser))
		depth += (*parser->token == '(') - (*parser->token == ')');
}

/* A type, and the name that it is given, if any. */
static const struct type *parse_declarator(struct parser *parser, const char **name, bool in_struct)
{
	const struct type *type = parse_type(parser);
	bool is_function_pointer = accept(parser, "(");
	struct type *array;

	if (is_function_pointer)
		expect(parser, '*');
	*name = take_name(parser, "");
	if (is_function_pointer) {
		expect(parser, ')');
		skip_parameters(parser);
		return type_pointer_to(parser->pool, NULL);
	}
	if (!accept(parser, "["))
		return type;
	array = type_create(parser->pool, TYPE_ARRAY,
			    *parser->token == ']' ? 0 : (uint16_t)take_number(parser) * type->size);
	array->element = type;
	array->align = type->align;
	expect(parser, ']');
	return in_struct ? array : type_pointer_to(parser->pool, type);
}

static void parse_function(struct parser *parser, const char *name, const struct type *result)
{
	struct signature signature = { .result.type = result->kind == TYPE_VOID ? NULL : result };

	expect(parser, '(');
	while (*parser->token != ')' && !accept(parser, "...")) {
		const char *unused;
		const struct type *type = parse_declarator(parser, &unused, false);

		if (type->kind != TYPE_VOID)
			array_push(&signature.arguments, (struct parameter){ .type = type });
		if (!accept(parser, ","))
			break;
	}
	expect(parser, ')');
	signature_place(&signature);
	declare(parser, name, NULL, signature);
}

static void parse_declaration(struct parser *parser)
{
	bool is_typedef = accept(parser, "typedef");
	const char *name;
	const struct type *type = parse_declarator(parser, &name, is_typedef);

	if (is_typedef && *name)
		declare(parser, name, type, (struct signature){ 0 });
	else if (*name)
		parse_function(parser, name, type);
	else if (is_typedef || *parser->token != ';')
		fail(parser, "a name");
	expect(parser, ';');
}

static bool parse(struct prototype **table, struct type_pool *pool, const char *path,
		  const char *text)
{
	struct parser parser = { table, pool, path, text, .line = 1 };

	for (advance(&parser); parser.length;)
		parse_declaration(&parser);
	return !parser.failed;
}

void prototypes_read_builtin(struct prototype **table, struct type_pool *pool)
{
	parse(table, pool, "types.protos", types_text);
	parse(table, pool, "flags.protos", flags_text);
	parse(table, pool, "libc.protos", libc_text);
}

bool prototypes_read_file(struct prototype **table, struct type_pool *pool, const char *path)
{
	char *text = user_file_read("prototypes file", path);
	bool valid;

	if (!*table)
		parse(table, pool, "types.protos", types_text);
	valid = parse(table, pool, path, text);
	free(text);
	return valid;
}

const struct signature *prototypes_find(struct prototype *table, const char *name)
{
	const struct prototype *found = find(table, name, strlen(name));

	return found && !found->type ? &found->signature : NULL;
}

static void free_prototype(struct prototype *prototype)
{
	array_free(&prototype->signature.arguments);
	free(prototype);
}

void prototypes_free(struct prototype **table)
{
	hash_destroy(*table, free_prototype);
}
