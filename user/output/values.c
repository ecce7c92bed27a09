/* Writes values as text, in uftrace's notation wherever that is unambiguous. */
#include "user/output/values.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>

#include "user/base/message.h"
#include "user/base/utf8.h"
#include "user/output/output.h"

/* uftrace's rule for an integer of no known type. */
#define SMALL_INTEGER 100000
#define NEGATIVE_INT_FLOOR 0xffff0000u

#define ERRNO_LIMIT 4095
#define NUMBER_BYTES_LIMIT 64
#define EXTENDED_BYTES 10

struct printer {
	struct bytes *text;
	enum demangle_style style;
};

static inline char *room(struct printer *printer, size_t size)
{
	struct bytes *text = printer->text;

	if (text->capacity - text->size < size && !bytes_reserve(text, size))
		die_of_no_memory();
	return (char *)text->data + text->size;
}

static inline void end_at(struct printer *printer, const char *end)
{
	printer->text->size = (size_t)(end - (const char *)printer->text->data);
}

static inline void put(struct printer *printer, const char *text)
{
	const size_t length = strlen(text);

	end_at(printer, mempcpy(room(printer, length + 1), text, length));
}

#define put_formatted(printer, ...)                              \
	do {                                                     \
		char digits_[NUMBER_BYTES_LIMIT];                \
                                                                 \
		snprintf(digits_, sizeof(digits_), __VA_ARGS__); \
		put(printer, digits_);                           \
	} while (0)

/* @quote, if it is not 0, is escaped too, and so is the backslash. */
static void put_escaped(struct printer *printer, const uint8_t *at, size_t left, uint8_t quote)
{
	static const char controls[] = "\n\t\r\b", letters[] = "ntrb0";
	const uint8_t *plain = at;

	while (left) {
		size_t length = *at >= ' ' && *at <= '~' ? !quote || (*at != quote && *at != '\\') :
							   visible_length(at, left);

		if (!length) {
			const char *control = strchr(controls, *at);

			bytes_put(printer->text, plain, (size_t)(at - plain));
			if (control || isprint(*at))
				put_formatted(printer, "\\%c",
					      control ? letters[control - controls] : *at);
			else
				put_formatted(printer, "\\x%02x", *at);
			length = 1;
			plain = at + 1;
		}
		at += length;
		left -= length;
	}
	bytes_put(printer->text, plain, (size_t)(at - plain));
}

static void put_name(struct printer *printer, const char *name)
{
	put_escaped(printer, (const uint8_t *)name, strlen(name), 0);
}

static void put_number(struct printer *printer, uint64_t number, bool hex)
{
	char *at = room(printer, PUT_BYTES_LIMIT + 2);

	end_at(printer, hex && number ? put_hex(put_literal(at, "0x"), number, 0) :
					put_decimal(at, number, 0));
}

static void put_signed(struct printer *printer, int64_t number)
{
	if (number < 0)
		put(printer, "-");
	put_number(printer, number < 0 ? -(uint64_t)number : (uint64_t)number, false);
}

static void put_wide(struct printer *printer, const struct value *value, bool is_signed)
{
	char digits[NUMBER_BYTES_LIMIT], *at = digits + sizeof(digits);
	unsigned __int128 number = 0;

	memcpy(&number, value->bytes, MIN(value->length, sizeof(number)));
	if (is_signed && (__int128)number < 0) {
		put(printer, "-");
		number = -number;
	}
	*--at = '\0';
	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	put(printer, at);
}

static void print_integer(struct printer *printer, const struct value *value)
{
	int64_t number = value_signed(value);

	if (number > NEGATIVE_INT_FLOOR && number <= UINT32_MAX)
		number = (int32_t)number;
	if (number >= -SMALL_INTEGER && number <= SMALL_INTEGER)
		put_signed(printer, number);
	else
		put_number(printer, value->number, true);
}

static void print_signed(struct printer *printer, const struct value *value)
{
	if (value->length > sizeof(value->number))
		put_wide(printer, value, true);
	else
		put_signed(printer, value_signed(value));
}

static void print_unsigned(struct printer *printer, const struct value *value)
{
	if (value->length > sizeof(value->number))
		put_wide(printer, value, false);
	else
		put_number(printer, value->number, false);
}

static void print_hex(struct printer *printer, const struct value *value)
{
	put_number(printer, value->number, true);
}

static void print_octal(struct printer *printer, const struct value *value)
{
	put_formatted(printer, "%#llo", (unsigned long long)value->number);
}

static void print_char(struct printer *printer, const struct value *value)
{
	put(printer, "'");
	if (value->number > (value->length > 1 ? 0x7f : 0xff))
		put_formatted(printer, "\\u{%llx}", (unsigned long long)value->number);
	else
		put_escaped(printer, value->bytes, MIN(value->length, 1), '\'');
	put(printer, "'");
}

static void print_bool(struct printer *printer, const struct value *value)
{
	if (value->number > 1)
		print_unsigned(printer, value);
	else
		put(printer, value->number ? "true" : "false");
}

/* The formats of 80 and of 128 bits, on any machine. Both have a sign and 15 bits of exponent. */
static long double wide_float(const struct value *value)
{
	uint64_t fraction;
	uint16_t top;
	int exponent;
	long double size;

	memcpy(&top, value->bytes + value->length - sizeof(top), sizeof(top));
	memcpy(&fraction, value->bytes + value->length - EXTENDED_BYTES, sizeof(fraction));
	exponent = top & 0x7fff;
	if (value->length > EXTENDED_BYTES)
		fraction = fraction >> 1 | (uint64_t)(exponent != 0) << 63;
	if (exponent == 0x7fff)
		size = fraction << 1 ? NAN : INFINITY;
	else
		size = ldexpl(fraction, MAX(exponent, 1) - 16383 - 63);
	return top >> 15 ? -size : size;
}

long double value_float(const struct value *value)
{
	union {
		uint64_t bits;
		float single;
		double twice;
	} narrow = { value->number };

	if (value->length >= EXTENDED_BYTES)
		return wide_float(value);
	return value->length == sizeof(float) ? narrow.single : narrow.twice;
}

static void print_float(struct printer *printer, const struct value *value)
{
	long double number = value_float(value);

	/* Six decimals would show a tiny number as 0, and a huge one with hundreds of digits. */
	if (number != 0 && (fabsl(number) < 1e-4L || fabsl(number) >= 1e21L)) {
		put_formatted(printer, "%Lg", number);
	} else if (number != 0 && fabsl(number) < INT32_MAX && number == (int32_t)number) {
		put_signed(printer, (int32_t)number); /* printf takes ten times as long */
		put(printer, ".000000");
	} else {
		put_formatted(printer, "%Lf", number);
	}
}

static uint64_t bits_of(const struct value_field *field, const struct value_name *name)
{
	return field->size < sizeof(name->value) ? name->value & ((1ull << 8 * field->size) - 1) :
						   name->value;
}

/* The greatest name that lies wholly within @bits, or NULL. */
static const struct value_name *greatest_within(const struct value_field *field, uint64_t bits)
{
	const struct value_name *best = NULL;

	for (size_t at = 0; at < field->name_count; at++) {
		const struct value_name *name = &field->names[at];

		if (!(bits_of(field, name) & ~bits) &&
		    (!best || bits_of(field, name) > bits_of(field, best)))
			best = name;
	}
	return best && (bits_of(field, best) || !bits) ? best : NULL;
}

static void print_flags(struct printer *printer, const struct value *value)
{
	uint64_t bits = value->number;

	for (;;) {
		const struct value_name *name = greatest_within(value->field, bits);

		if (!name) {
			put_number(printer, bits, true);
			return;
		}
		put_name(printer, name->name);
		bits &= ~bits_of(value->field, name);
		if (!bits)
			return;
		put(printer, "|");
	}
}

static void print_enum(struct printer *printer, const struct value *value)
{
	const struct value_name *name = greatest_within(value->field, value->number);
	uint64_t bits = value->number;

	while (name && (bits &= ~bits_of(value->field, name)))
		name = greatest_within(value->field, bits);
	if (name)
		print_flags(printer, value);
	else
		put_signed(printer, value_signed(value));
}

static void print_difference(struct printer *printer, const struct value *value)
{
	if (value_signed(value) >= 0)
		put(printer, "+");
	put_signed(printer, value_signed(value));
}

static void print_syscall_result(struct printer *printer, const struct value *value)
{
	int64_t number = value_signed(value);
	const char *name =
		number < 0 && number >= -ERRNO_LIMIT ? strerrorname_np((int)-number) : NULL;

	if (name)
		put_formatted(printer, "-%s", name);
	else if (number <= INT32_MAX)
		put_signed(printer, number);
	else
		print_hex(printer, value);
}

static void print_string(struct printer *printer, const struct value *value)
{
	if (value->state == STRING_NULL) {
		put(printer, "NULL");
	} else if (value->state == STRING_UNREADABLE) {
		put_formatted(printer, "<%#llx>", (unsigned long long)value->number);
	} else {
		put(printer, "\"");
		put_escaped(printer, value->bytes, value->length, '"');
		put(printer, value->state == STRING_CUT ? "\"..." : "\"");
	}
}

static void print_text(struct printer *printer, const struct value *value)
{
	put_escaped(printer, value->bytes, value->length, 0);
	put(printer, value->state == STRING_CUT ? "..." : "");
}

static void print_symbol(struct printer *printer, const struct value *value)
{
	char *symbol, *demangled;

	if (!value->length) {
		print_hex(printer, value);
		return;
	}
	symbol = must_format("%.*s", (int)value->length, value->bytes);
	demangled = demangle(symbol, printer->style);
	put(printer, "&");
	put_name(printer, demangled ? demangled : symbol);
	free(demangled);
	free(symbol);
}

/* Each is followed by the field's text. */
static void (*const printers[VALUE_TYPES])(struct printer *, const struct value *) = {
	[VALUE_INTEGER] = print_integer,
	[VALUE_SIGNED] = print_signed,
	[VALUE_UNSIGNED] = print_unsigned,
	[VALUE_HEX] = print_hex,
	[VALUE_OCTAL] = print_octal,
	[VALUE_CHAR] = print_char,
	[VALUE_BOOL] = print_bool,
	[VALUE_FLOAT] = print_float,
	[VALUE_POINTER] = print_hex,
	[VALUE_ENUM] = print_enum,
	[VALUE_FLAGS] = print_flags,
	[VALUE_DIFFERENCE] = print_difference,
	[VALUE_SYSCALL_RESULT] = print_syscall_result,
	[VALUE_STRING] = print_string,
	[VALUE_TEXT] = print_text,
	[VALUE_SYMBOL] = print_symbol,
};

static void print_value(struct printer *printer, const struct value *value, bool named)
{
	const struct value_field *field = value->field;

	if (named && field->name && *field->name) {
		put_name(printer, field->name);
		put(printer, "=");
	}
	if (value->missing) {
		put(printer, "?");
		return;
	}
	if (printers[field->type])
		printers[field->type](printer, value);
	if (field->text && *field->text && value->state < STRING_NULL)
		put_name(printer, field->text);
}

static inline void put_separator(struct printer *printer, bool with_comma)
{
	if (with_comma)
		put(printer, ", ");
	else
		put(printer, " ");
}

void format_shape(struct bytes *text, const struct value_shape *shape, const uint32_t *words,
		  size_t count, enum demangle_style style)
{
	struct value_reader reader = value_reader_of(shape, words, count);
	struct printer printer = { text, style };
	size_t members_left[VALUE_NESTING_LIMIT + 1] = { SIZE_MAX }, depth = 0;
	struct value value;
	bool first = true;

	while (value_next(&reader, &value)) {
		if (!first)
			put_separator(&printer, depth || shape->role != SHAPE_DETAILS);
		print_value(&printer, &value, depth || shape->role == SHAPE_DETAILS);
		members_left[depth]--;
		first = value.field->type == VALUE_STRUCT && depth < VALUE_NESTING_LIMIT;
		if (first) {
			put(&printer, "{");
			members_left[++depth] = value.field->members;
		}
		for (; depth && (!members_left[depth] || reader.field == reader.end); depth--) {
			put(&printer, "}");
			first = false;
		}
	}
	if (text->failed)
		die_of_no_memory();
}

char *format_source_line(const struct trace_function *function)
{
	char *place, *safe;

	if (!*function->source)
		return NULL;
	place = must_format("%s:%u", function->source, function->line);
	safe = printable(place);
	free(place);
	return safe;
}
