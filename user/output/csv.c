/* Writes cells as RFC 4180 has them. */
#include "user/output/csv.h"

#include <inttypes.h>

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

void csv_name(struct output *output, const char *name)
{
	const char *first = name + strspn(name, " ");
	/* Some spreadsheets split at a semicolon. */
	const char *quote = strpbrk(name, ",;\"") ? "\"" : "";

	output_text(output, quote);
	if (*first && strchr(FORMULA_STARTS, *first))
		output_text(output, "'");
	for (; *name; name++)
		output_text(output, *name == '"' ? "\"\"" : (char[]){ *name, '\0' });
	output_format(output, "%s\n", quote);
}
