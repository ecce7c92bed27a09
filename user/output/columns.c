/* The columns of report and graph: their names, titles, values and formats. */
#include "user/output/columns.h"

#include <math.h>
#include <sys/param.h>

#include "user/base/message.h"
#include "user/base/sorted.h"
#include "user/output/cpu_text.h"
#include "user/output/values.h"

#define GRAPHS (TABLE_GRAPH | TABLE_TASK_GRAPH)
#define FUNCTIONS (TABLE_REPORT | TABLE_GRAPH)
#define REPORTS (TABLE_REPORT | TABLE_TASK_REPORT)
#define EVERYWHERE (TABLE_REPORT | TABLE_TASK_REPORT | GRAPHS)

#define EITHER(tables) ((tables) | TABLE_OF_EITHER)
#define SAMPLED(tables) ((tables) | TABLE_OF_SAMPLES)

#define ROW(member) FROM_ROW, offsetof(struct row, member)
#define COUNTER(name, title, read, value)                                                       \
	{                                                                                       \
		name, title, NULL, TABLE_REPORT, 14, AS_COUNT, FROM_COSTS, COST_OF(read, value) \
	}
#define PERCENTILE(name, thousandths)                                                         \
	{                                                                                     \
		name, name, NULL, TABLE_REPORT, 10, AS_DURATION, FROM_PERCENTILE, thousandths \
	}
#define NET(name, title, member)                                                 \
	{                                                                        \
		name, title, NULL, TABLE_REPORT, 10, AS_DURATION, FROM_OVERHEAD, \
			offsetof(struct row, member)                             \
	}
#define MEMORY(name, title, graph_title, width, format, member)                                   \
	{                                                                                         \
		name, title, graph_title, REPORTS | TABLE_GRAPH, width, format, FROM_ALLOCATIONS, \
			offsetof(struct allocations, member)                                      \
	}
#define SPREAD(source, member) source, offsetof(struct spreads, member)

/* clang-format off */
static const struct column table[] = {
	{ "total", "Total time", "TOTAL TIME", EITHER(EVERYWHERE), 10, AS_DURATION, ROW(total_ns) },
	{ "total-avg", "Total avg", "TOTAL AVG", FUNCTIONS, 10, AS_DURATION,
	  SPREAD(FROM_MEAN, total) },
	{ "total-min", "Total min", "TOTAL MIN", FUNCTIONS, 10, AS_DURATION,
	  SPREAD(FROM_MEMBER, total.min_ns) },
	PERCENTILE("p50", 500),
	PERCENTILE("p90", 900),
	PERCENTILE("p99", 990),
	PERCENTILE("p999", 999),
	{ "total-max", "Total max", "TOTAL MAX", FUNCTIONS, 10, AS_DURATION,
	  SPREAD(FROM_MEMBER, total.max_ns) },
	{ "self", "Self time", "SELF TIME", EITHER(EVERYWHERE), 10, AS_DURATION, ROW(self_ns) },
	{ "self-avg", "Self avg", "SELF AVG", FUNCTIONS, 10, AS_DURATION,
	  SPREAD(FROM_MEAN, self) },
	{ "self-min", "Self min", "SELF MIN", FUNCTIONS, 10, AS_DURATION,
	  SPREAD(FROM_MEMBER, self.min_ns) },
	{ "self-max", "Self max", "SELF MAX", FUNCTIONS, 10, AS_DURATION,
	  SPREAD(FROM_MEMBER, self.max_ns) },
	NET("overhead", "Overhead", overhead_ns),
	NET("total-net", "Total net", net_total_ns),
	NET("self-net", "Self net", net_self_ns),
	{ "call", "Calls", NULL, TABLE_REPORT, 10, AS_COUNT, ROW(calls) },
	{ "total-share", "Total %", "TOTAL %", SAMPLED(REPORTS | TABLE_GRAPH), 8, AS_PERCENT,
	  ROW(share) },
	{ "self-share", "Self %", "SELF %", SAMPLED(FUNCTIONS), 8, AS_PERCENT, ROW(self_share) },
	{ "samples", "Samples", NULL, SAMPLED(REPORTS), 10, AS_COUNT, ROW(samples) },
	{ "self-samples", "Self samples", "SELF SAMPLES", SAMPLED(FUNCTIONS), 12, AS_COUNT,
	  ROW(self_samples) },
	{ "size", "Size", NULL, EITHER(TABLE_REPORT), 10, AS_COUNT, ROW(size) },
	{ "total-stdv", "Total stdv", NULL, TABLE_REPORT, 10, AS_PERCENT,
	  SPREAD(FROM_DEVIATION, total) },
	{ "self-stdv", "Self stdv", NULL, TABLE_REPORT, 10, AS_PERCENT,
	  SPREAD(FROM_DEVIATION, self) },
	{ "total-min-ts", "Total min ts", NULL, TABLE_REPORT, TIMESTAMP_WIDTH, AS_TIMESTAMP,
	  SPREAD(FROM_MEMBER, total.min_at_ns) },
	{ "total-max-ts", "Total max ts", NULL, TABLE_REPORT, TIMESTAMP_WIDTH, AS_TIMESTAMP,
	  SPREAD(FROM_MEMBER, total.max_at_ns) },
	{ "self-min-ts", "Self min ts", NULL, TABLE_REPORT, TIMESTAMP_WIDTH, AS_TIMESTAMP,
	  SPREAD(FROM_MEMBER, self.min_at_ns) },
	{ "self-max-ts", "Self max ts", NULL, TABLE_REPORT, TIMESTAMP_WIDTH, AS_TIMESTAMP,
	  SPREAD(FROM_MEMBER, self.max_at_ns) },
	{ "addr", NULL, "ADDRESS  ", EITHER(TABLE_GRAPH), 12, AS_HEX, ROW(address) },
	{ "tid", "TID", NULL, EITHER(TABLE_TASK_REPORT), 6, AS_COUNT, ROW(tid) },
	{ "tid", NULL, "TID  ", EITHER(TABLE_TASK_GRAPH), 8, AS_TID, ROW(tid) },
	{ "func", "Num funcs", NULL, TABLE_TASK_REPORT, 10, AS_COUNT, ROW(calls) },
	{ "cpu-count", "CPU count", NULL, REPORTS, 10, AS_COUNT, FROM_CPUS, 0 },
	{ "cpu-mask", "CPU mask", NULL, REPORTS, 18, AS_CPU_MASK, FROM_CPUS, 0 },
	{ "cpu-list", "CPU list", NULL, REPORTS, 18, AS_CPU_LIST, FROM_CPUS, 0 },
	{ "off-cpu", "Off-CPU", NULL, REPORTS, 10, AS_DURATION, FROM_COSTS, COST_OFF_CPU },
	COUNTER("anon-growth", "Anon growth KB", READ_STATM, STATM_RESIDENT),
	COUNTER("major-faults", "Major faults", READ_PAGE_FAULTS, 0),
	COUNTER("minor-faults", "Minor faults", READ_PAGE_FAULTS, 1),
	COUNTER("cycles", "Cycles", READ_PMU_CYCLES, 0),
	COUNTER("instructions", "Instructions", READ_PMU_CYCLES, 1),
	COUNTER("cache-refs", "Cache refs", READ_PMU_CACHE, 0),
	COUNTER("cache-misses", "Cache misses", READ_PMU_CACHE, 1),
	COUNTER("branches", "Branches", READ_PMU_BRANCHES, 0),
	COUNTER("branch-misses", "Branch misses", READ_PMU_BRANCHES, 1),
	MEMORY("alloc", "Total bytes", "TOTAL BYTES", 12, AS_COUNT, total[SUM_BYTES]),
	MEMORY("alloc-self", "Self bytes", "SELF BYTES", 12, AS_COUNT, self[SUM_BYTES]),
	MEMORY("allocs", "Allocs", "ALLOCS", 10, AS_COUNT, total[SUM_COUNT]),
	MEMORY("allocs-self", "Self allocs", "SELF ALLOCS", 11, AS_COUNT, self[SUM_COUNT]),
	MEMORY("alloc-time", "Alloc time", "ALLOC TIME", 10, AS_DURATION, total[SUM_NS]),
	MEMORY("alloc-time-self", "Self alloc", "SELF ALLOC", 10, AS_DURATION, self[SUM_NS]),
	MEMORY("frees", "Frees", "FREES", 10, AS_COUNT, total[SUM_FREES]),
	MEMORY("frees-self", "Self frees", "SELF FREES", 10, AS_COUNT, self[SUM_FREES]),
	MEMORY("peak", "At peak", "AT PEAK", 12, AS_COUNT, total[SUM_PEAK_BYTES]),
	MEMORY("leaked", "Leaked", "LEAKED", 12, AS_COUNT, total[SUM_LEAKED_BYTES]),
	MEMORY("leaked-self", "Self leaked", "SELF LEAKED", 12, AS_COUNT, self[SUM_LEAKED_BYTES]),
};
/* clang-format on */

enum table_kind columns_kind(enum table_kind kind, const struct session *session)
{
	return trace_sample_period_ns(session->reader) ? SAMPLED(kind) : kind;
}

static uint64_t share_of(uint64_t time_ns, uint64_t whole_ns)
{
	return whole_ns ? (uint64_t)llround((double)time_ns / (double)whole_ns * 10000) : NO_VALUE;
}

void row_count_samples(struct row *row, const struct session *session, uint64_t whole_ns)
{
	uint64_t period_ns = trace_sample_period_ns(session->reader);
	bool has_self = row->self_ns != NO_VALUE;

	if (!period_ns)
		return;
	row->samples = trace_sample_count(row->total_ns, period_ns);
	row->share = share_of(row->total_ns, whole_ns);
	row->self_samples = has_self ? trace_sample_count(row->self_ns, period_ns) : NO_VALUE;
	row->self_share = has_self ? share_of(row->self_ns, whole_ns) : NO_VALUE;
}

void row_take_out_overhead(struct row *row, const struct session *session, struct hook_counts hooks)
{
	row->overhead_ns = overhead_ns(session, hooks.total, row->total_ns);
	row->net_total_ns = row->total_ns - row->overhead_ns;
	row->net_self_ns = MIN(row->self_ns - overhead_ns(session, hooks.self, row->self_ns),
			       row->net_total_ns);
}

const struct column *column_find(const char *name)
{
	for (size_t i = 0; name && i < COUNT_OF(table); i++)
		if (!strcmp(table[i].name, name))
			return &table[i];
	return NULL;
}

static bool is_offered(const struct column *column, enum table_kind kind)
{
	return column->tables & kind & EVERYWHERE &&
	       (column->tables & TABLE_OF_EITHER || !((column->tables ^ kind) & TABLE_OF_SAMPLES));
}

/* Follows the message about a field that is not offered. */
static bool refuse_field(enum table_kind kind)
{
	if (kind & TABLE_OF_SAMPLES)
		say("this trace holds samples, which neither count nor time single calls");
	return false;
}

const char *column_name(const void *context, size_t index)
{
	const struct columns *columns = context;

	if (index >= COUNT_OF(table))
		return NULL;
	return is_offered(&table[index], columns->kind) ? table[index].name : "";
}

const char *column_key_name(const void *context, size_t index)
{
	if (index == COUNT_OF(table))
		return ((const struct columns *)context)->kind & TABLE_REPORT ? "func" : "name";
	return column_name(context, index);
}

bool columns_choose(struct columns *columns, enum table_kind kind, const char *usual,
		    const char *text)
{
	uint64_t chosen = 0;

	*columns = (struct columns){ .kind = kind };
	if (!parse_fields(usual, column_name, columns, &chosen) ||
	    !parse_fields(text, column_name, columns, &chosen))
		return refuse_field(kind);
	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (chosen >> i & 1)
			columns->chosen[columns->count++] = &table[i];
	return true;
}

static bool is_statistic(const char *word)
{
	return !strcmp(word, "avg") || !strcmp(word, "min") || !strcmp(word, "max") ||
	       !strcmp(word, "stdv");
}

bool columns_choose_keys(struct columns *keys, enum table_kind kind, const char *prefix,
			 const char *text)
{
	char *copy = must_strdup(text), *rest = copy;
	int index = 0;

	*keys = (struct columns){ .kind = kind };
	while (rest && index >= 0 && keys->count < COLUMN_LIMIT) {
		const char *word = strsep(&rest, ",");
		char *key = prefix && is_statistic(word) ? must_format("%s-%s", prefix, word) :
							   must_strdup(word);

		index = find_field("-s", key, column_key_name, keys);
		if (index >= 0)
			keys->chosen[keys->count++] =
				(size_t)index < COUNT_OF(table) ? &table[index] : NULL;
		free(key);
	}
	free(copy);
	return index >= 0 || refuse_field(kind);
}

bool columns_need_spreads(const struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->chosen[i] && columns->chosen[i]->source != FROM_ROW &&
		    columns->chosen[i]->source < FROM_CPUS)
			return true;
	return false;
}

bool columns_use(const struct columns *columns, enum column_source source)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->chosen[i] && columns->chosen[i]->source == source)
			return true;
	return false;
}

uint32_t columns_costs(const struct columns *columns)
{
	uint32_t kinds = 0;

	for (size_t i = 0; i < columns->count; i++)
		if (columns->chosen[i] && columns->chosen[i]->source == FROM_COSTS)
			kinds |= 1u << columns->chosen[i]->offset;
	return kinds;
}

void columns_keep(struct columns *columns, bool (*keep)(const struct column *column))
{
	size_t kept = 0;

	for (size_t i = 0; i < columns->count; i++)
		if (keep(columns->chosen[i]))
			columns->chosen[kept++] = columns->chosen[i];
	columns->count = kept;
}

char *column_text(const struct column *column, const struct row *row)
{
	if (!row || !row->cpus)
		return NULL;
	if (column->format == AS_CPU_MASK)
		return cpu_mask_text(row->cpus);
	return column->format == AS_CPU_LIST ? cpu_list_text(row->cpus) : NULL;
}

/* In hundredths of a percent of the mean. */
static uint64_t relative_deviation(const struct spread *spread)
{
	double mean = (double)spread->sum_ns / (double)spread->count;
	double variance = spread->squares / (double)spread->count - mean * mean;

	return variance > 0 && mean > 0 ? (uint64_t)lround(sqrt(variance) / mean * 10000) : 0;
}

/* The least time that so many @thousandths of the calls do not exceed. */
static uint64_t percentile_ns(const struct row *row, uint64_t thousandths)
{
	const struct spread *spread = &row->spreads->total;
	uint64_t rank = (spread->count * thousandths + 999) / 1000;

	if (rank == spread->count)
		return spread->max_ns;
	return MIN(MAX(histogram_rank_ns(row->histogram, rank), spread->min_ns), spread->max_ns);
}

uint64_t column_value(const struct column *column, const struct row *row)
{
	const void *member;

	if (column->source == FROM_ROW || column->source == FROM_OVERHEAD)
		return *(const uint64_t *)(const void *)((const char *)row + column->offset);
	if (column->source == FROM_ALLOCATIONS)
		return row->allocations ?
			       *(const uint64_t *)(const void *)((const char *)row->allocations +
								 column->offset) :
			       NO_VALUE;
	if (column->source == FROM_COSTS)
		return row->costs && row->costs->known >> column->offset & 1 ?
			       row->costs->sums[column->offset] :
			       NO_VALUE;
	if (column->source == FROM_CPUS)
		return row->cpus ? (uint64_t)CPU_COUNT(row->cpus) : NO_VALUE;
	if (!row->spreads || !row->spreads->total.count)
		return NO_VALUE;
	if (column->source == FROM_PERCENTILE)
		return percentile_ns(row, column->offset);
	member = (const char *)row->spreads + column->offset;
	if (column->source == FROM_MEMBER)
		return *(const uint64_t *)member;
	if (column->source == FROM_DEVIATION)
		return relative_deviation(member);
	return ((const struct spread *)member)->sum_ns / row->spreads->total.count;
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct columns *keys = context;
	const struct row *left = a, *right = b;

	for (size_t i = 0; i < keys->count && keys->chosen[i]; i++) {
		const struct column *key = keys->chosen[i];
		/* NO_VALUE wraps round to the least. */
		uint64_t x = column_value(key, left) + 1, y = column_value(key, right) + 1;

		if (x != y)
			return (x > y) == !strcmp(key->name, "tid") ? 1 : -1;
	}
	if (strcmp(left->name, right->name) != 0)
		return strcmp(left->name, right->name);
	return ORDER(left->tid, right->tid);
}

void columns_sort(const struct columns *keys, struct row *rows, size_t count)
{
	struct columns context = *keys;

	if (count)
		qsort_r(rows, count, sizeof(*rows), compare_rows, &context);
}

void columns_print_heading(const struct columns *columns, struct output *output, enum heading what)
{
	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = columns->chosen[i];
		bool graph = columns->kind & GRAPHS;

		output_text(output, graph && !i ? "# " : "  ");
		if (what == HEADING_RULES)
			output_format(output, "%.*s", column->width, "====================");
		else
			output_format(output, "%*s", column->width,
				      graph ? column->graph_title : column->title);
	}
}

char *column_put(char *at, const struct column *column, uint64_t value, bool color)
{
	if (value == NO_VALUE)
		return put_spaces(at, (size_t)column->width);
	switch (column->format) {
	case AS_DURATION:
		return put_duration(at, value, color);
	case AS_HEX:
		return put_hex(at, value, column->width);
	case AS_PERCENT:
		return at + sprintf(at, "%*.2f%%", column->width - 1, (double)value / 100);
	case AS_TIMESTAMP:
		return put_timestamp(at, value);
	case AS_TID:
		return put_literal(put_decimal(put_literal(at, "["), value, column->width - 2),
				   "]");
	default:
		return put_decimal(at, value, column->width);
	}
}

void columns_print(const struct columns *columns, struct output *output, const struct row *row)
{
	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = columns->chosen[i];
		char *text = column_text(column, row);
		char *at = put_literal(output_room(output, 2 + PUT_BYTES_LIMIT), "  ");

		if (text)
			output_format(output, "  %*s", column->width, text);
		else
			output->at =
				column_put(at, column, row ? column_value(column, row) : NO_VALUE,
					   output->color);
		free(text);
	}
}

void row_print_name(struct output *output, const struct row *row)
{
	char *place = row->located ? format_source_line(row->located) : NULL;

	output_text(output, row->name);
	if (place)
		output_format(output, " [%s]", place);
	output_text(output, "\n");
	free(place);
}
