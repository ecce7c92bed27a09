/* --format=html: the page, then its data in compressed sections that each fit a budget. */
#include "user/output/page/page.h"

#include <pthread.h>
#include <zlib.h>

#include "user/analysis/slices.h"
#include "user/base/clock.h"
#include "user/base/embed.h"
#include "user/base/message.h"

/* assemble makes it, of the files in this folder. No text of the trace ever stands in markup. */
EMBED(page_html, "assembled-page.html");

#define KB ((size_t)1000)

#define INFLATED_BYTES (12000 * KB) /* of one section, which the browser has to get through */
#define SENTENCE_BYTES 500
#define SENTENCE_LIMIT 100
#define CHANGE_LIMIT 200
#define FACT_BYTES 2000

struct section {
	const char *name;
	section_fn *write;
	size_t limit; /* on its items */
	size_t bytes; /* compressed; it gets what earlier ones left over too */
};

/*
 * Those that number things come first, and those that can use any room last. In base64, with the
 * facts and the page itself, their 3,500 kB stay under 5 MB.
 */
static const struct section sections[] = {
	{ "threads", page_threads, 30000, 200 * KB },
	{ "losses", page_losses, 20000, 50 * KB },
	{ "marks", page_marks, 50000, 150 * KB },
	{ "functions", page_functions, 100000, 1100 * KB },
	{ "edges", page_edges, 150000, 250 * KB },
	{ "flame", page_flame, 100000, 450 * KB },
	{ "calls", page_calls, 400000, 1000 * KB },
	{ "values", page_values, 400000, 300 * KB },
};

void page_text(struct page *page, const char *text, size_t limit)
{
	char *visible = escaped_copy(text, &plain_escaping);
	const size_t length = strlen(visible);
	size_t head = 0, tail = 0;

	if (length > limit) {
		for (head = limit / 3 * 2; continues_character(visible[head]);)
			head--;
		for (tail = length - limit / 3; continues_character(visible[tail]);)
			tail++;
		bytes_put(&page->section, visible, head);
		bytes_put(&page->section, "…", strlen("…"));
	}
	bytes_put(&page->section, visible + tail, length - tail + 1);
	free(visible);
}

void page_merged(struct page *page, char *text)
{
	array_push(&page->merges, text);
}

uint64_t page_threshold(const struct histogram *weights, size_t count, size_t limit)
{
	if (count <= limit)
		return 0;
	return histogram_bucket_ns(histogram_bucket(histogram_rank_ns(weights, count - limit)) + 1);
}

static void deflate_section(const struct page *page, struct bytes *packed)
{
	uLongf size = compressBound(page->section.size);

	packed->size = 0;
	if (page->section.failed || !bytes_reserve(packed, size) ||
	    compress2(packed->data, &size, page->section.data, page->section.size, 4) != Z_OK)
		die_of_no_memory();
	packed->size = size;
}

static void print_section(struct output *output, const char *name, const struct bytes *packed)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	output_format(output, "<script type=\"application/octet-stream\" id=\"data-%s\">", name);
	for (size_t i = 0; i < packed->size; i += 3) {
		const size_t left = MIN(packed->size - i, 3);
		char *at = output_room(output, 5);
		uint32_t bits = 0;

		for (size_t byte = 0; byte < left; byte++)
			bits |= (uint32_t)packed->data[i + byte] << (16 - 8 * byte);
		/* Mail may break a line of over 998 characters. */
		if (i % 720 == 0)
			*at++ = '\n';
		for (size_t digit = 0; digit <= left; digit++)
			*at++ = digits[bits >> (18 - 6 * digit) & 63];
		output->at = at;
	}
	output_text(output, "\n</script>\n");
}

/* Writes a section again, with shorter texts and then with fewer items, until it fits. */
static void fit_section(struct page *page, const struct section *section, size_t room,
			struct bytes *packed)
{
	const size_t merges = page->merges.count;
	size_t limit = section->limit;

	for (page->is_tight = false;; page->is_tight = true) {
		double fullness;
		size_t count;

		while (page->merges.count > merges)
			free(page->merges.items[--page->merges.count]);
		page->section.size = 0;
		count = section->write(page, limit);
		fullness = (double)page->section.size / (double)INFLATED_BYTES;
		if (fullness <= 1 || !limit) {
			deflate_section(page, packed);
			fullness = (double)packed->size / (double)room;
		}
		if (fullness <= 1 || !limit)
			return;
		if (page->is_tight)
			limit = (size_t)((double)MIN(count, limit) * 0.95 / fullness);
	}
}

static void put_sentences(struct page *page, const sentence_list *sentences)
{
	const size_t count = MIN(sentences->count, SENTENCE_LIMIT);
	char *rest = must_format("%zu more notes are left out; weft report prints all",
				 sentences->count - count);

	page_number(page, count + (count < sentences->count));
	for (size_t i = 0; i < count; i++)
		page_text(page, sentences->items[i], SENTENCE_BYTES);
	if (count < sentences->count)
		page_text(page, rest, SENTENCE_BYTES);
	free(rest);
}

static void put_changes(struct page *page)
{
	const struct session *session = page->dump->session;
	const size_t count = MIN(session->catalog->change_count, CHANGE_LIMIT);

	page_number(page, count);
	for (size_t i = 0; i < count; i++) {
		const struct trace_change *change = &session->catalog->changes[i];
		const bool drops = change->function != TRACE_NO_FUNCTION;

		page_number(page,
			    MAX(change->time_ns, page->lanes.start_ns) - page->lanes.start_ns);
		page_text(page, drops ? session->names[change->function].text : "", 100);
		page_text(page, change->text, 100);
	}
}

static void put_facts(struct page *page)
{
	const struct session *session = page->dump->session;
	const struct session_options *options = session->options;
	sentence_list notes = dump_notes(page->dump);
	char *program = session_program_name(session);

	page->section.size = 0;
	page_text(page, program, FACT_BYTES);
	page_text(page, session_info(session, "cmdline") ?: "", FACT_BYTES);
	page_text(page, session_info(session, "recorded on") ?: "", FACT_BYTES);
	page_number(page, page->dump->sample_period_ns);
	page_number(page, session->filter || options->tids.count || options->start.kind ||
				  options->end.kind);
	page_number(page, page->lanes.start_ns / NS_PER_SECOND);
	page_number(page, page->lanes.start_ns % NS_PER_SECOND);
	page_number(page, page->lanes.end_ns - page->lanes.start_ns);
	put_sentences(page, &notes);
	put_sentences(page, &page->merges);
	put_changes(page);
	sentences_free(&notes);
	free(program);
}

/* A thread that reads the timeline while the first one reads the sums. */
struct side_reader {
	struct page_lanes *lanes;
	struct session session;
	struct dump dump;
	struct output output;
};

static bool go_on(void *context, double fraction_done)
{
	(void)context, (void)fraction_done;
	return true;
}

static void *read_aside(void *context)
{
	struct side_reader *side = context;

	page_read_lanes(side->lanes, &side->dump);
	return NULL;
}

static void read_trace(struct page *page)
{
	struct session *session = page->dump->session;
	struct side_reader side = { &page->lanes, *session, *page->dump, { .tick = go_on } };
	pthread_t thread;
	bool is_aside;

	side.dump.session = &side.session;
	side.dump.output = &side.output;
	side.dump.notes = (sentence_list){ 0 };
	side.session.reader = trace_reader_share(session->reader);
	side.session.is_slice = true;
	is_aside = side.session.reader && session_can_be_shared(session) &&
		   !pthread_create(&thread, NULL, read_aside, &side);
	page_read_sums(page);
	if (is_aside) {
		pthread_join(thread, NULL);
		array_for_each(note, &side.dump.notes)
			array_push(&page->dump->notes, *note);
		array_free(&side.dump.notes);
	} else {
		page_forget_losses(session);
		page_read_lanes(&page->lanes, page->dump);
	}
	/* The sums have come upon any damage too. */
	if (side.session.reader)
		trace_reader_unshare(side.session.reader);
}

bool dump_page(struct dump *dump)
{
	const struct trace_catalog *catalog = dump->session->catalog;
	struct page page = {
		.dump = dump,
		.has_time = !allocations_stand_alone(dump->session),
		.has_memory = allocations_are_usual(dump->session) ||
			      dump->options->dump.weight != WEIGHT_TIME,
		.function_numbers = must_calloc(catalog->function_count, sizeof(uint32_t)),
		.task_numbers = must_calloc(catalog->task_count, sizeof(uint32_t)),
	};
	struct bytes packed = { 0 };
	size_t allowed = 0, used = 0;

	read_trace(&page);
	if (!page.rows.rows.count)
		dump_note_no_calls(dump);
	output_text(dump->output, page_html);
	for (size_t i = 0; i < COUNT_OF(sections) && !dump->output->error; i++) {
		allowed += sections[i].bytes;
		fit_section(&page, &sections[i], MAX(allowed, used + 1) - used, &packed);
		print_section(dump->output, sections[i].name, &packed);
		used += packed.size;
	}
	put_facts(&page);
	deflate_section(&page, &packed);
	print_section(dump->output, "facts", &packed);
	output_text(dump->output, "</body>\n</html>\n");

	bytes_free(&packed);
	bytes_free(&page.section);
	sentences_free(&page.merges);
	page_free_lanes(&page);
	page_free_sums(&page);
	free(page.function_numbers);
	free(page.task_numbers);
	return true;
}
