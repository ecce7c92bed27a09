/* Writes the sections of the page's timeline: threads, calls, their values, marks and losses. */
#include "user/output/page/page.h"

#define THREAD_NAME_BYTES 64
#define MARK_NAME_BYTES 100
#define TEXT_BYTES 1000

static void say_grain(struct page *page, const char *before, uint64_t grain_ns, const char *after)
{
	char time[PUT_BYTES_LIMIT];

	*put_bare_duration(time, grain_ns) = '\0';
	page_merged(page, must_format("%s %s %s", before, time, after));
}

static int busiest_first(const void *left, const void *right, void *context)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const uint64_t *busy_ns = context;

	if (busy_ns[a] != busy_ns[b])
		return busy_ns[a] > busy_ns[b] ? -1 : 1;
	return a < b ? -1 : 1;
}

size_t page_threads(struct page *page, size_t limit)
{
	const struct trace_catalog *catalog = page->dump->session->catalog;
	const struct page_lanes *lanes = &page->lanes;
	uint32_t *order = must_calloc(catalog->task_count, sizeof(*order));
	size_t count = 0, written = 0;

	for (uint32_t task = 0; task < catalog->task_count; task++)
		if (lanes->calls.lanes[task].count || lanes->marks.lanes[task].count ||
		    lanes->losses.lanes[task].count)
			order[count++] = task;
	qsort_r(order, count, sizeof(*order), busiest_first, lanes->busy_ns);
	for (size_t i = 0; i < count; i++)
		page->task_numbers[order[i]] = i < limit;
	page_number(page, count);
	for (uint32_t task = 0; task < catalog->task_count; task++) {
		if (!page->task_numbers[task])
			continue;
		page->task_numbers[task] = (uint32_t)++written;
		page_number(page, catalog->tasks[task].pid);
		page_number(page, catalog->tasks[task].tid);
		page_text(page, catalog->tasks[task].name, THREAD_NAME_BYTES);
	}
	if (written < count)
		page_merged(page, must_format("the timeline has the %zu threads that spent longest "
					      "in calls, of %zu; --tid shows any other",
					      written, count));
	free(order);
	return written;
}

typedef void span_fn(struct page *page, const struct span *span);

/* For each thread of the page, a count and then its spans. */
static size_t put_outline(struct page *page, struct outline *outline, size_t limit, span_fn *put)
{
	outline_shrink(outline, limit);
	for (size_t task = 0; task < outline->lane_count; task++) {
		uint64_t end_ns = page->lanes.start_ns;

		if (!page->task_numbers[task])
			continue;
		page_number(page, outline->lanes[task].count);
		array_for_each(span, &outline->lanes[task]) {
			page_number(page, span->end_ns - end_ns);
			page_number(page, span->duration_ns);
			put(page, span);
			end_ns = span->end_ns;
		}
	}
	return outline->count;
}

static void put_call(struct page *page, const struct span *span)
{
	const bool has_edges =
		!span->merged && (span->began != EVENT_ENTRY || span->ended != EVENT_EXIT);

	page_number(page, page->function_numbers[span->function]);
	page_number(page, (uint64_t)span->depth << 2 | (uint64_t)has_edges << 1 | span->merged);
	if (has_edges)
		page_number(page, (uint64_t)span->began << 4 | span->ended);
	if (span->merged) {
		page_number(page, span->count);
		page_number(page, span->height);
		page_number(page, span->off_cpu_ns);
	}
}

size_t page_calls(struct page *page, size_t limit)
{
	const size_t count = put_outline(page, &page->lanes.calls, limit, put_call);

	page_number(page, page->lanes.calls.grain_ns);
	if (page->lanes.calls.grain_ns)
		say_grain(page, "the timeline has merged what is shorter than",
			  page->lanes.calls.grain_ns,
			  "into hatched spans; a page of a shorter range (-r) has more detail");
	if (page->lanes.is_too_deep)
		page_merged(page, must_format("the timeline and the flame graph have merged what "
					      "is deeper than %u levels",
					      PAGE_DEPTH_LIMIT));
	return count;
}

static void put_loss(struct page *page, const struct span *span)
{
	page_number(page, span->count);
}

size_t page_losses(struct page *page, size_t limit)
{
	return put_outline(page, &page->lanes.losses, limit, put_loss);
}

static void put_mark(struct page *page, const struct span *span)
{
	page_number(page, span->count);
	page_text(page, page->dump->session->names[span->function].text, MARK_NAME_BYTES);
	page_text(page, span->text && !page->is_tight ? span->text : "", TEXT_BYTES);
}

size_t page_marks(struct page *page, size_t limit)
{
	struct outline *marks = &page->lanes.marks;
	const size_t count = put_outline(page, marks, limit, put_mark);

	if (marks->grain_ns)
		say_grain(page, "the timeline has merged events that are within",
			  2 * marks->grain_ns, "of each other, and left out events' values");
	else if (page->is_tight)
		page_merged(page, must_strdup("the timeline has left out events' values"));
	return count;
}

/* The texts of the longest calls, each after its distance from the last in the order of spans. */
size_t page_values(struct page *page, size_t limit)
{
	const struct outline *calls = &page->lanes.calls;
	struct histogram durations = { 0 };
	size_t count = 0, written = 0, distance = 0;
	uint64_t least_ns;

	for (size_t task = 0; task < calls->lane_count; task++) {
		array_for_each(span, &calls->lanes[task]) {
			if (span->text)
				histogram_add(&durations, span->duration_ns);
			count += span->text != NULL;
		}
	}
	least_ns = page_threshold(&durations, count, limit);
	for (size_t task = 0; task < calls->lane_count; task++) {
		if (!page->task_numbers[task])
			continue;
		array_for_each(span, &calls->lanes[task]) {
			distance++;
			if (!span->text || span->duration_ns < least_ns)
				continue;
			page_number(page, distance);
			page_text(page, span->text, TEXT_BYTES);
			distance = 0;
			written++;
		}
	}
	least_ns = MAX(least_ns, calls->grain_ns);
	if (count && least_ns)
		say_grain(page, "calls shorter than", least_ns,
			  "may lack their arguments and results");
	histogram_free(&durations);
	return written;
}
