/* Writes cells as RFC 4180 has them. */
#include "user/output/csv.h"

#include <ctype.h>
#include <inttypes.h>

#include "user/output/escape.h"

/* With one of these first, a cell would be run as a formula. */
#define FORMULA_STARTS "=+-@"

void csv_value(struct output *output, const struct column *column, uint64_t value)
{
	if (value == NO_VALUE)
		output_text(output, ",");
	else if (column->format == AS_PERCENT)
		output_format(output, "%.2f,", (double)value / 100);
	else
		output_format(output, "%" PRIu64 ",", value);
}

void csv_cell(struct output *output, const struct column *column, const struct row *row)
{
	char *text = column_text(column, row);

	if (text)
		output_format(output, "\"%s\",", text);
	else
		csv_value(output, column, column_value(column, row));
	free(text);
}

static bool is_formula(const char *text)
{
	const char *first = text + strspn(text, " ");
	const bool is_negative_number = text[0] == '-' && isdigit((unsigned char)text[1]) &&
					!text[1 + strspn(text + 1, "0123456789.")];

	return *first && strchr(FORMULA_STARTS, *first) && !is_negative_number;
}

/*
 * A spreadsheet that splits at semicolons pays no heed to quotes in the middle of what it takes
 * for a cell. Returns the first semicolon after which it would find a formula, or else the end.
 */
static const char *find_split_formula(const char *text)
{
	for (; *(text = strchrnul(text, ';')); text++)
		if (is_formula(text + 1 + strspn(text + 1, " \"")))
			break;
	return text;
}

char *csv_text(const char *text)
{
	static const struct escaping doubled_quotes = { { ['"'] = "\"\"" } };
	const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
	char *cell = must_realloc(NULL, strlen(text) + 1, ESCAPED_BYTES_LIMIT);
	char *at = stpcpy(stpcpy(cell, quote), is_formula(text) ? "'" : "");

	for (const char *end; *text; text = end + (*end != '\0')) {
		end = find_split_formula(text);
		at = put_escaped_text(at, text, (size_t)(end - text), &doubled_quotes);
		at = stpcpy(at, *end ? "\\x3b" : "");
	}
	stpcpy(at, quote);
	return cell;
}

void csv_name(struct output *output, const char *name)
{
	char *cell = csv_text(name);

	output_format(output, "%s\n", cell);
	free(cell);
}
