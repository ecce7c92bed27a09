/* Parses FUNC[@SPEC,...], where a SPEC is argN, fpargN or retval, then /FORMAT, then %PLACE. */
#include "user/values/spec.h"

#include <ctype.h>
#include <string.h>

#include "user/base/message.h"
#include "user/values/prototypes.h"

#define POSITION_LIMIT 100
#define LONG_DOUBLE_BITS 80

static const struct {
	char letter;
	enum value_type format;
} formats[] = {
	{ 'd', VALUE_INTEGER }, { 'i', VALUE_SIGNED }, { 'u', VALUE_UNSIGNED },
	{ 'x', VALUE_HEX },	{ 'o', VALUE_OCTAL },  { 'c', VALUE_CHAR },
	{ 'f', VALUE_FLOAT },	{ 'p', VALUE_SYMBOL }, { 's', VALUE_STRING },
	{ 'S', VALUE_STRING },
};

static bool skip(const char **text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(*text, prefix, length) != 0)
		return false;
	*text += length;
	return true;
}

/* Returns 0 if there is none, and something over every limit if it is long. */
static unsigned take_number(const char **text)
{
	unsigned number = 0;

	for (; isdigit((unsigned char)**text); ++*text)
		number = number > POSITION_LIMIT ? number : number * 10 + (unsigned)(**text - '0');
	return number;
}

/* Returns NULL for a format or a size that does not exist. */
static const struct type *take_type(struct type_pool *pool, const char **text, bool is_float)
{
	char letter = is_float ? 'f' : 'd';
	unsigned bits = 0;
	size_t row = 0;

	if (skip(text, "/")) {
		if (isalpha((unsigned char)**text))
			letter = *(*text)++;
		else if (!is_float)
			return NULL;
		if (isdigit((unsigned char)**text) && !(bits = take_number(text)))
			return NULL;
	}
	while (row < COUNT_OF(formats) && formats[row].letter != letter)
		row++;
	if (row == COUNT_OF(formats) || (is_float && letter != 'f'))
		return NULL;
	if (letter == 'f' && bits == LONG_DOUBLE_BITS)
		return type_long_double(pool);
	if (bits && bits != 32 && bits != 64 && (letter == 'f' || (bits != 8 && bits != 16)))
		return NULL;
	if (letter == 's' || letter == 'S')
		return type_pointer_to(pool, letter == 'S' ? type_std_string(pool) :
							     type_scalar(pool, VALUE_CHAR, 1));
	if (letter == 'p' || !bits)
		bits = letter == 'c' ? 8 : 64;
	return type_scalar(pool, formats[row].format, bits / 8);
}

static bool parse_place(const char *text, struct capture_step *step)
{
	unsigned word;

	if (!skip(&text, "stack"))
		return abi_register_by_name(text, step);
	skip(&text, "+");
	word = take_number(&text);
	*step = abi_stack_word(word - 1);
	return word && word <= POSITION_LIMIT && !*text;
}

/* Returns NULL, or what it expected. */
static const char *parse_spec(struct type_pool *pool, const char *text, struct value_spec *spec)
{
	const char *at = text;
	bool is_result = skip(&at, "retval"), is_float = !is_result && skip(&at, "fp");
	unsigned position = !is_result && skip(&at, "arg") ? take_number(&at) : 0;
	const struct type *type = take_type(pool, &at, is_float);
	struct capture_step step;
	enum abi_class class;

	if (!is_result && (!position || position > POSITION_LIMIT))
		return "argN or fpargN, with N from 1 to 100";
	if (!type || (*at && *at != '%'))
		return is_float ?
			       "a size of 32, 64 or 80, as in fparg1/32" :
			       "a format of d, i, u, x, o, s, S, c, f or p, and a size of 8, 16, "
			       "32 or 64, as in arg1/i32";
	class = type->is_long_double	    ? ABI_LONG_DOUBLE :
		type->format == VALUE_FLOAT ? ABI_FLOAT :
					      ABI_INTEGER;
	step = is_result ? abi_result_register(class, 0) : abi_nth_argument(class, position - 1);
	if (*at && (is_result || !parse_place(at + 1, &step)))
		return is_result ? "no place, since a result has only one" :
				   "an argument's register, or stack+N with N from 1 to 100";
	*spec = (struct value_spec){
		.slot = type_pool_keep(pool,
				       *at ? must_strdup(at) :
					     must_format("%.*s", (int)strcspn(text, "/"), text)),
		.is_result = is_result,
		.parameter = parameter_at(type, step),
	};
	if (!is_result && !*at && class == ABI_INTEGER)
		spec->parameter.position = (uint8_t)position;
	return NULL;
}

static bool is_spec(const char *word)
{
	return (skip(&word, "arg") || skip(&word, "fparg") || skip(&word, "retval")) &&
	       !isalpha((unsigned char)*word);
}

/* As in uftrace, a word that is no spec names the module. Returns NULL, or what it expected. */
static const char *parse_word(struct value_options *options, struct value_rule *rule,
			      const char *word, const char **module)
{
	struct value_spec spec;
	const char *expected;

	if (!strcmp(word, "callsite")) {
		rule->call_site = true;
		return NULL;
	}
	if (!is_spec(word)) {
		if (*module || !*word)
			return "argN, fpargN, retval or callsite, and at most one module";
		*module = word;
		return NULL;
	}
	expected = parse_spec(&options->pool, word, &spec);
	if (!expected)
		array_push(&rule->specs, spec);
	return expected;
}

static bool add_one_rule(struct value_options *options, const char *option, char *text,
			 enum pattern_syntax syntax)
{
	struct value_rule rule = { 0 };
	const char *name = strsep(&text, "@"), *module = NULL;
	char *pattern;

	while (text) {
		const char *word = strsep(&text, ",");
		const char *expected = parse_word(options, &rule, word, &module);

		if (expected) {
			say("bad '%s' in %s for %s: expected %s", word, option, name, expected);
			array_free(&rule.specs);
			return false;
		}
	}
	if (!rule.specs.count && !rule.call_site)
		*(strcmp(option, "-R") ? &rule.known_arguments : &rule.known_result) = true;
	pattern = module ? must_format("%s@%s", name, module) : must_strdup(name);
	rule.text = type_pool_keep(&options->pool, must_format("%s '%s'", option, pattern));
	rule.pattern = pattern_create(option, type_pool_keep(&options->pool, pattern), syntax);
	if (rule.pattern)
		array_push(&options->rules, rule);
	else
		array_free(&rule.specs);
	return rule.pattern;
}

bool values_add_rule(struct value_options *options, const char *option, const char *text,
		     enum pattern_syntax syntax)
{
	return add_one_rule(options, option, type_pool_keep(&options->pool, must_strdup(text)),
			    syntax);
}

bool values_add_prototypes(struct value_options *options, const char *path)
{
	return prototypes_read_file(&options->prototypes, &options->pool, path);
}

bool values_add_watch(struct value_options *options, const char *text)
{
	const char *name = text;

	if ((strcmp(text, "cpu") != 0 && !(skip(&name, "var:") && *name)) ||
	    options->watches.count == WATCH_LIMIT)
		return false;
	array_push(&options->watches, text);
	return true;
}

void value_options_free(struct value_options *options)
{
	array_for_each(rule, &options->rules) {
		pattern_destroy(rule->pattern);
		array_free(&rule->specs);
	}
	array_free(&options->rules);
	array_free(&options->watches);
	prototypes_free(&options->prototypes);
	type_pool_free(&options->pool);
}
