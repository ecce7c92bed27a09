/* Lists the stacks whose blocks were never freed, the most bytes first. */
#include "user/output/leaks.h"

#include <inttypes.h>

#include "user/base/message.h"
#include "user/base/sorted.h"
#include "user/output/csv.h"
#include "user/output/json.h"
#include "user/plan/names.h"

struct leak {
	uint64_t bytes;
	uint64_t blocks;
	uint64_t allocations; /* that its stack has made */
	uint32_t frame;
};

struct leaks {
	const struct session *session;
	struct output *output;
	struct heap_summary summary;
	ARRAY(struct leak) list;
	struct leak of_runtime; /* the sum of those that are not listed */
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_amount(struct output *output, uint64_t bytes, uint64_t blocks)
{
	output_format(output, "%" PRIu64 " byte%s in %" PRIu64 " block%s", bytes, plural(bytes),
		      blocks, plural(blocks));
}

void heap_summary_print(struct output *output, const struct session *session,
			const struct heap_summary *summary)
{
	const uint64_t *sums = summary->sums;

	output_text(output, "# allocated   : ");
	print_amount(output, sums[SUM_BYTES], sums[SUM_COUNT]);
	output_format(output, "\n# frees       : %" PRIu64 "\n# peak        : %" PRIu64 " byte%s",
		      sums[SUM_FREES], sums[SUM_PEAK_BYTES], plural(sums[SUM_PEAK_BYTES]));
	if (summary->peak_ns)
		output_format(output, ", after %.3f ms",
			      (double)(summary->peak_ns - session->catalog->first_ns) / 1e6);
	if (summary->exec_bytes)
		output_format(output, "\n# left by exec: %" PRIu64 " byte%s", summary->exec_bytes,
			      plural(summary->exec_bytes));
	output_text(output, "\n# never freed : ");
	print_amount(output, sums[SUM_LEAKED_BYTES], sums[SUM_LEAKED_COUNT]);
	output_text(output, "\n");
}

/* Its source line, or else its module. The caller frees it. */
static char *place_of(const struct session *session, const struct trace_frame *frame)
{
	const char *source = session->catalog->functions[frame->function].source;
	const char *module = basename(session_module_path(session, frame->function));
	/* One that is no file has brackets of its own. */
	char *text =
		*source && frame->line ? must_format("%s:%u", source, frame->line) :
		*module == '[' ? must_format("%.*s", (int)strcspn(module + 1, "]"), module + 1) :
				 must_strdup(module);
	char *safe = printable(text);

	free(text);
	return safe;
}

static void print_text(const struct leaks *leaks)
{
	const struct session *session = leaks->session;
	const struct trace_frame *frames = session->catalog->frames;
	struct output *output = leaks->output;

	heap_summary_print(output, session, &leaks->summary);
	if (leaks->of_runtime.blocks) {
		output_text(output, "# of which    : ");
		print_amount(output, leaks->of_runtime.bytes, leaks->of_runtime.blocks);
		output_text(output, " that libc and libstdc++ keep; --leaks=all lists those too\n");
	}
	array_for_each(leak, &leaks->list) {
		output_text(output, "\n");
		print_amount(output, leak->bytes, leak->blocks);
		if (leak->allocations > leak->blocks)
			output_format(output, ", of %" PRIu64 " allocated here", leak->allocations);
		output_text(output, "\n");
		for (uint32_t at = leak->frame; at && !output->error; at = frames[at].caller) {
			char *place = place_of(session, &frames[at]);

			output_format(output, "    %s %s[%s]%s\n",
				      session->names[frames[at].function].text,
				      output->color ? STYLE_GRAY : "", place,
				      output->color ? STYLE_PLAIN : "");
			free(place);
		}
	}
}

static void print_csv(const struct leaks *leaks)
{
	const struct session *session = leaks->session;
	const struct trace_frame *frames = session->catalog->frames;

	output_text(leaks->output, "#Bytes,Blocks,Allocations,Stack\n");
	array_for_each(leak, &leaks->list) {
		char *text = NULL;
		size_t size;
		FILE *stack = open_memstream(&text, &size);

		for (uint32_t at = leak->frame; stack && at; at = frames[at].caller) {
			char *place = place_of(session, &frames[at]);

			fprintf(stack, "%s [%s]%s", session->names[frames[at].function].text, place,
				frames[at].caller ? " < " : "");
			free(place);
		}
		if (!stack || fclose(stack))
			die_of_no_memory();
		output_format(leaks->output, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", leak->bytes,
			      leak->blocks, leak->allocations);
		csv_name(leaks->output, text);
		free(text);
	}
}

static void print_json_stack(const struct leaks *leaks, uint32_t innermost)
{
	const struct session *session = leaks->session;
	const struct trace_frame *frames = session->catalog->frames;
	struct output *output = leaks->output;

	for (uint32_t at = innermost; at; at = frames[at].caller) {
		output_text(output, at == innermost ? "{\"function\":" : ",{\"function\":");
		json_string(output, session->names[frames[at].function].text);
		output_text(output, ",\"module\":");
		json_string(output, session_module_path(session, frames[at].function));
		if (frames[at].line) {
			output_text(output, ",\"file\":");
			json_string(output,
				    session->catalog->functions[frames[at].function].source);
			output_format(output, ",\"line\":%u", frames[at].line);
		}
		output_text(output, "}");
	}
}

static void print_json(const struct leaks *leaks)
{
	static const char *const keys[ALLOCATION_SUMS] = {
		"bytes",	"allocations",	 "allocation_ns", "frees",
		"leaked_bytes", "leaked_blocks", "peak_bytes",
	};
	sentence_list gaps = session_gaps(leaks->session);
	struct output *output = leaks->output;

	for (size_t sum = 0; sum < ALLOCATION_SUMS; sum++)
		output_format(output, "%s\"%s\":%" PRIu64, sum ? "," : "{", keys[sum],
			      leaks->summary.sums[sum]);
	output_format(output, ",\"unlisted_bytes\":%" PRIu64 ",\"leaks\":[",
		      leaks->of_runtime.bytes);
	array_for_each(leak, &leaks->list) {
		output_format(output,
			      "%s\n{\"bytes\":%" PRIu64 ",\"blocks\":%" PRIu64
			      ",\"allocations\":%" PRIu64 ",\"stack\":[",
			      leak > leaks->list.items ? "," : "", leak->bytes, leak->blocks,
			      leak->allocations);
		print_json_stack(leaks, leak->frame);
		output_text(output, "]}");
	}
	output_text(output, "\n],\"gaps\":[");
	array_for_each(gap, &gaps) {
		output_text(output, gap > gaps.items ? "," : "");
		json_string(output, *gap);
	}
	output_text(output, "]}\n");
	sentences_free(&gaps);
}

static bool is_in(const struct session *session, const struct trace_frame *frame,
		  const char *prefix)
{
	return !strncmp(basename(session_module_path(session, frame->function)), prefix,
			strlen(prefix));
}

/* Whether it is a buffer or a cache that is kept until the process ends, whatever the program does.
 */
static bool is_runtimes_own(const struct session *session, uint32_t innermost)
{
	static const char *const keepers[] = {
		"_IO_file_doallocate",
		"_IO_wfile_doallocate",
		"_dl_allocate_tls",
		"__tls_get_addr",
		"setlocale",
		"tzset",
		"__tzset",
		"__tz_convert",
		"__tzfile_read",
		"__nss_*",
		"getpw*",
		"getgr*",
		"textdomain",
		"bindtextdomain",
		NULL,
	};
	const struct trace_frame *frames = session->catalog->frames;
	const struct trace_frame *frame = &frames[frames[innermost].caller];

	/* The reserve for exceptions, which its constructor sets aside. */
	if (!strcmp(session->catalog->functions[frame->function].name,
		    "_GLOBAL__sub_I_eh_alloc.cc"))
		return true;
	if (frame->caller && is_in(session, frame, "libstdc++.so") &&
	    is_in(session, &frames[frame->caller], "ld-linux"))
		return true;
	for (; frame > frames &&
	       (is_in(session, frame, "libc.so") || is_in(session, frame, "ld-linux"));
	     frame = &frames[frame->caller])
		if (name_is_among(session->catalog->functions[frame->function].name, keepers))
			return true;
	return false;
}

static int largest_first(const void *a, const void *b)
{
	const struct leak *left = a, *right = b;

	return ORDER(right->bytes, left->bytes)		  ?:
		       ORDER(right->blocks, left->blocks) ?:
							    ORDER(left->frame, right->frame);
}

static void say_if_cut_short(const struct session *session)
{
	const struct trace_catalog *catalog = session->catalog;

	for (uint32_t task = 0; task < catalog->task_count; task++) {
		if (catalog->tasks[task].state == TASK_ENDED)
			continue;
		say("process %u %s, so it might yet have freed these blocks",
		    catalog->tasks[task].pid,
		    catalog->tasks[task].state == TASK_KILLED ? "was killed" :
								"outlived the recording");
		return;
	}
}

bool view_leaks(struct session *session, const struct view_options *options, struct output *output)
{
	const struct analysis_options analysis = { .tick = output_tick, .context = output };
	struct leaks leaks = { .session = session, .output = output };
	struct allocations *stacks;

	if (options->fields || options->sort_keys || options->tasks || options->diff.path ||
	    options->histogram || options->average_total || options->average_self) {
		say("--leaks lists stacks, not a table; for one, drop it and use -f leaked");
		return false;
	}
	stacks = allocations_by_stack(session, &analysis, &leaks.summary);
	for (uint32_t frame = 0; frame <= session->catalog->frame_count; frame++) {
		const uint64_t *sums = stacks[frame].self;

		if (!sums[SUM_LEAKED_COUNT])
			continue;
		if (frame && options->leaks != LEAKS_ALL && is_runtimes_own(session, frame)) {
			leaks.of_runtime.bytes += sums[SUM_LEAKED_BYTES];
			leaks.of_runtime.blocks += sums[SUM_LEAKED_COUNT];
			continue;
		}
		array_push(&leaks.list,
			   (struct leak){ sums[SUM_LEAKED_BYTES], sums[SUM_LEAKED_COUNT],
					  sums[SUM_COUNT], frame });
	}
	array_sort(&leaks.list, largest_first);
	if (options->format == FORMAT_JSON)
		print_json(&leaks);
	else
		(options->format == FORMAT_CSV ? print_csv : print_text)(&leaks);
	if (leaks.list.count)
		say_if_cut_short(session);
	array_free(&leaks.list);
	free(stacks);
	return true;
}
