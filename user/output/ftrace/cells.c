/* Works out the text of each cell, and lays the cells out. */
#include "user/output/ftrace/cells.h"

#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/output/ftrace/log.h"
#include "user/output/json.h"
#include "user/output/values.h"

#define CELL_MARGIN 2

/* A longer cell sticks out, so that one name of a template does not widen a million rows. */
#define WIDTH_LIMIT 400

struct field {
	const struct ftrace_column *column;
	const struct column *value, *less;
	size_t width;
	bool is_repeated; /* an earlier one has its key */
};

/* Goes through the rows of a table. */
struct cells {
	const struct ftrace_table *table;
	const struct session *session;
	ARRAY(struct field) fields;
	enum logger_unit unit;
	double ticks_per_ns;
	bool draws_branches;
	struct output text; /* of one cell */

	uint32_t node;
	size_t depth;
	struct row row;
	bool goes_on[INDENT_LEVEL_LIMIT]; /* for each level, whether more calls follow there */
};

double ticks_per_ns(const struct session *session)
{
	double rate = strtod(session_info(session, INFO_TICK_RATE) ?: "", NULL) / 1000;

	return rate > 0 && rate < 1000 ? rate : 0;
}

static void open_cells(struct cells *cells, const struct ftrace_table *table,
		       const struct session *session, bool json)
{
	const struct ftrace_logger *logger = table->logger;

	*cells = (struct cells){ .table = table,
				 .session = session,
				 .unit = json && logger->unit == UNIT_AUTO ? UNIT_SECOND :
									     logger->unit,
				 .ticks_per_ns = ticks_per_ns(session) ?: 1,
				 .draws_branches = !json && logger->type == LOGGER_TREE };
	output_open_memory(&cells->text, NULL, NULL);
	array_for_each(column, &logger->columns) {
		struct field field = { *column, column_find((*column)->field),
				       column_find((*column)->less), strlen((*column)->title),
				       false };

		array_for_each(earlier, &cells->fields)
			field.is_repeated |= !strcmp(earlier->column->key, field.column->key);
		array_push(&cells->fields, field);
	}
}

static void close_cells(struct cells *cells)
{
	output_close(&cells->text);
	array_free(&cells->fields);
}

/* After the last it starts again. */
static bool next_row(struct cells *cells)
{
	const struct tree *tree = &cells->table->tree;

	cells->node = tree_next(tree, cells->node, &cells->depth);
	if (!cells->node)
		return false;
	cells->row = ftrace_table_row(cells->table, cells->session, cells->node);
	if (cells->depth <= INDENT_LEVEL_LIMIT)
		cells->goes_on[cells->depth - 1] =
			cells->depth == 1 || tree->next_sibling[cells->node];
	return true;
}

static void write_number(struct cells *cells, const struct field *field)
{
	enum ftrace_content content = field->column->content;
	uint64_t value = column_value(field->value, &cells->row) -
			 (field->less ? column_value(field->less, &cells->row) : 0);
	uint64_t calls = content == SHOWS_TIME_PER_CALL ? cells->row.calls : 1;
	char *at = output_room(&cells->text, PUT_BYTES_LIMIT);

	if (!calls)
		return; /* it was called before a fork */
	if (content != SHOWS_COUNT && cells->unit == UNIT_TICKS)
		value = (uint64_t)MIN((double)value * cells->ticks_per_ns, 0x1p63);
	value = (value + calls / 2) / calls;
	if (content == SHOWS_COUNT || cells->unit == UNIT_TICKS)
		at = put_decimal(at, value, 0);
	else if (cells->unit == UNIT_AUTO)
		at = put_bare_duration(at, value);
	else
		at += sprintf(at, "%" PRIu64 ".%09" PRIu64, value / NS_PER_SECOND,
			      value % NS_PER_SECOND);
	cells->text.at = at;
}

static void write_name(struct cells *cells, const struct field *field)
{
	if (cells->draws_branches && field->column->content == SHOWS_BRANCH) {
		for (size_t level = 0; level < MIN(cells->depth - 1, INDENT_LEVEL_LIMIT); level++)
			output_text(&cells->text, cells->goes_on[level] ? ": " : "  ");
		if (cells->depth - 1 > INDENT_LEVEL_LIMIT)
			output_format(&cells->text, "[%zu] ", cells->depth - 1);
		output_text(&cells->text, "+ ");
	}
	output_text(&cells->text, cells->row.name);
}

static void write_address(struct cells *cells, const struct field *field)
{
	(void)field;
	output_format(&cells->text, "0x%" PRIx64, cells->row.address);
}

static void write_place(struct cells *cells, const struct trace_function *function,
			const char *otherwise)
{
	char *place = format_source_line(function);

	output_text(&cells->text, place ?: otherwise);
	free(place);
}

static void write_source(struct cells *cells, const struct field *field)
{
	(void)field;
	write_place(cells, cells->row.located, "");
}

/* A stack's innermost frame is the allocator. Those of the libraries above it have no lines. */
static void write_allocation_source(struct cells *cells, const struct field *field)
{
	const struct trace_catalog *catalog = cells->session->catalog;
	uint32_t frame = cells->row.allocations->frame;
	uint32_t caller = frame ? catalog->frames[frame].caller : 0, own = caller;
	struct trace_function place;

	(void)field;
	if (!caller)
		return;
	while (own && strcmp(cells->session->names[catalog->frames[own].function].text,
			     cells->row.name) != 0)
		own = catalog->frames[own].caller;
	frame = own ?: caller;
	place = catalog->functions[catalog->frames[frame].function];
	place.line = catalog->frames[frame].line;
	write_place(cells, &place, cells->session->names[catalog->frames[frame].function].text);
}

/* It lasts until the next call, and is empty if there is no value. */
static const char *cell_text(struct cells *cells, const struct field *field)
{
	static void (*const writers[])(struct cells *, const struct field *) = {
		[SHOWS_COUNT] = write_number,
		[SHOWS_TIME] = write_number,
		[SHOWS_TIME_PER_CALL] = write_number,
		[SHOWS_NAME] = write_name,
		[SHOWS_BRANCH] = write_name,
		[SHOWS_ADDRESS] = write_address,
		[SHOWS_SOURCE] = write_source,
		[SHOWS_ALLOCATION_SOURCE] = write_allocation_source,
	};

	output_rewind(&cells->text);
	writers[field->column->content](cells, field);
	return output_so_far(&cells->text);
}

static void print_cell(struct output *output, const char *text, size_t width)
{
	size_t blanks = width - MIN(count_characters(text), width) + CELL_MARGIN;

	output_text(output, text);
	output->at = put_literal(put_spaces(output_room(output, blanks + 1), blanks), "|");
}

void ftrace_table_print(const struct ftrace_table *table, const struct session *session,
			struct output *output)
{
	struct cells cells;

	open_cells(&cells, table, session, false);
	while (next_row(&cells)) {
		array_for_each(field, &cells.fields) {
			size_t width = count_characters(cell_text(&cells, field));

			if (width > field->width && width <= WIDTH_LIMIT)
				field->width = width;
		}
	}
	array_for_each(field, &cells.fields)
		print_cell(output, field->column->title, field->width);
	output_text(output, "\n");
	while (next_row(&cells) && !output->error) {
		array_for_each(field, &cells.fields)
			print_cell(output, cell_text(&cells, field), field->width);
		output_text(output, "\n");
	}
	close_cells(&cells);
}

/* Rows have a depth rather than children, since parsers limit how deep objects may nest. */
void ftrace_table_print_json(const struct ftrace_table *table, const struct session *session,
			     struct output *output)
{
	struct cells cells;

	open_cells(&cells, table, session, true);
	output_text(output, "[");
	for (const char *comma = ""; next_row(&cells) && !output->error; comma = ",") {
		const char *between = "";

		output_format(output, "%s\n    {", comma);
		if (table->logger->type == LOGGER_TREE)
			output_format(output, "\"depth\": %zu, ", cells.depth - 1);
		array_for_each(field, &cells.fields) {
			const char *text = cell_text(&cells, field);

			if (field->is_repeated)
				continue;
			output_format(output, "%s\"%s\": ", between, field->column->key);
			between = ", ";
			if (*text && field->column->content >= SHOWS_NAME)
				json_string(output, text);
			else
				output_text(output, *text ? text : "null");
		}
		output_text(output, "}");
	}
	output_text(output, "]");
	close_cells(&cells);
}
