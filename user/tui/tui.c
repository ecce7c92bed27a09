/* Makes and drops the panes, and goes round: take results, draw, read a key. */
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/message.h"
#include "user/tui/keys.h"
#include "user/tui/notes.h"
#include "user/tui/screen.h"

/* Work that takes no longer is waited for, so that keys that were typed ahead find it done. */
#define PATIENCE_NS (100 * NS_PER_MS)
#define REDRAW_MS 50

static const struct pane_kind *const kinds[PANES] = {
	[PANE_GRAPH] = &graph_pane,   [PANE_FUNCTION] = &function_pane,
	[PANE_REPORT] = &report_pane, [PANE_REPLAY] = &replay_pane,
	[PANE_INFO] = &info_pane,     [PANE_THREADS] = &threads_pane,
	[PANE_NOTES] = &notes_pane,
};

void pane_destroy(struct pane *pane)
{
	if (!pane)
		return;
	job_cancel(&pane->job);
	pane->kind->close(pane);
	/* Work that was cut short has wrong counts of what the trace lacks. */
	pane->job.session->lost_events = pane->job.session->unseen_returns = 0;
	job_destroy(&pane->job);
	free(pane);
}

void tui_drop(struct tui *tui, enum pane_id id)
{
	pane_destroy(tui->panes[id]);
	tui->panes[id] = NULL;
}

static struct pane *create_pane(struct tui *tui, const struct pane_kind *kind)
{
	struct session *session = session_open(tui->base->fd, tui->base->path, &tui->shown);
	struct pane *pane;
	bool opened;

	if (!session)
		return NULL;
	pane = must_calloc(1, kind->size);
	pane->kind = kind;
	pane->tui = tui;
	job_create(&pane->job, session);
	notes_pass_over(tui->is_running);
	opened = kind->open(pane);
	notes_pass_over(false);
	if (!opened)
		pane_destroy(pane);
	return opened ? pane : NULL;
}

struct pane *tui_show(struct tui *tui, enum pane_id id)
{
	if (!tui->panes[id] && !(tui->panes[id] = create_pane(tui, kinds[id])))
		return NULL;
	if (id != tui->current)
		tui->previous = tui->current;
	tui->current = id;
	return tui->panes[id];
}

void tui_start_over(struct tui *tui, enum pane_id id)
{
	struct stat file;

	if (tui->panes[PANE_REPORT] && tui->panes[PANE_REPORT]->cursor)
		tui->wanted_function = pane_function(tui->panes[PANE_REPORT]);
	for (enum pane_id each = 0; each < PANES; each++)
		tui_drop(tui, each);
	notes_clear();
	tui->shown = tui->selection;
	/* Panes are made at different times, and must agree on a trace that grows. */
	if (!fstat(tui->base->fd, &file))
		tui->shown.file_bytes = (uint64_t)file.st_size;
	if (tui->tid) {
		tui->shown.tids.items = &tui->tid;
		tui->shown.tids.count = 1;
	}
	tui_show(tui, id);
}

/* A pane that is not shown waits after the work that it has begun. */
static void take_results(struct pane *pane, uint64_t patience_ns)
{
	const uint64_t until_ns = monotonic_ns() + patience_ns;

	for (;;) {
		if (pane->kind->settle)
			pane->kind->settle(pane);
		if (!job_has_ended(&pane->job, until_ns - MIN(until_ns, monotonic_ns())))
			return;
		pane->kind->take_result(pane);
	}
}

static void print_subject(const struct pane *pane, struct output *output)
{
	const struct session *session = pane->job.session;
	uint32_t number = pane_function(pane);
	const struct trace_function *function =
		&session->catalog->functions[number == NO_CHOICE ? 0 : number];

	if (pane->share >= 1 && !pane->count)
		output_text(output, pane->kind->function_at ?
					    "the filters and the range leave no call" :
					    "none");
	else if (number == NO_CHOICE)
		output_text(output, "h for help");
	else
		output_untrusted(output,
				 *function->source ? function->source :
						     session_module_path(session, number),
				 0);
	if (number != NO_CHOICE && *function->source)
		output_format(output, " [line:%u]", function->line);
}

/* What must not be missed comes first, since a narrow screen cuts the line. */
static void draw_status(const struct tui *tui, struct pane *pane, const char *news)
{
	sentence_list notes = notes_list();
	struct output output;

	output_open_memory(&output, NULL, NULL);
	output_format(&output, "weft %s: ", pane->kind->name);
	if (pane->share > 0 && pane->share < 1)
		output_format(&output, "PARTIAL, the first %.2g%% of the time | ",
			      100 * pane->share);
	if (pane->job.running)
		output_format(&output, "%s %.0f%% | ", pane->doing ?: "reading",
			      100 * pane->job.fraction_done);
	if (notes.count)
		output_format(&output, "%zu message%s (v) | ", notes.count,
			      notes.count > 1 ? "s" : "");
	if (tui->tid)
		output_format(&output, "thread %u | ", tui->tid);
	if (*tui->filters && !news) {
		output_untrusted(&output, tui->filters, 0);
		output_text(&output, " | ");
	}
	if (news)
		output_text(&output, news);
	else
		print_subject(pane, &output);
	screen_put(LINES - 1,
		   (struct screen_line){ output_so_far(&output), .style = A_REVERSE | A_BOLD });
	attrset(A_REVERSE | A_BOLD);
	if (pane->count && !news)
		mvprintw(LINES - 1, MAX(COLS - 6, 0), " %3.0f%%",
			 100 * (pane->kind->position ?
					pane->kind->position(pane) :
					(double)(pane->cursor + 1) / (double)pane->count));
	output_close(&output);
	sentences_free(&notes);
}

static void go_round(struct tui *tui)
{
	char *news = NULL;

	tui->is_running = true;
	for (int key = 0; key != 'q' && key != KEY_LEAVE && tui->panes[tui->current];) {
		struct pane *pane = tui->panes[tui->current];
		char *latest;

		take_results(pane, key == ERR ? 0 : PATIENCE_NS);
		latest = notes_take_news();
		if (latest || (key != ERR && key != KEY_RESIZE)) {
			free(news);
			news = latest;
		}
		pane_draw(pane);
		draw_status(tui, pane, news);
		key = screen_key(pane->job.running ? REDRAW_MS : -1);
		keys_take(tui, key);
	}
	free(news);
}

bool tui_is_possible(void)
{
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return true;
	say("tui needs a terminal; weft graph, report and replay print the same views");
	return false;
}

void tui_say_messages(void)
{
	notes_end();
}

bool tui_run(const struct session *session, const struct view_options *view,
	     const struct tui_options *options)
{
	struct tui tui = { session,
			   view,
			   options,
			   *session->options,
			   .filters = must_strdup(options->filters),
			   .wanted_function = NO_CHOICE,
			   .focus_function = NO_CHOICE };
	bool shown;

	if (view->fields)
		*(options->starts_with_report ? &tui.report_fields : &tui.graph_fields) =
			must_strdup(view->fields);
	notes_begin();
	tui_start_over(&tui, options->starts_with_report ? PANE_REPORT : PANE_GRAPH);
	shown = tui.panes[tui.current];
	if (shown && !(shown = screen_open()))
		say("the terminal '%s' is unknown; set TERM to another, such as xterm",
		    getenv("TERM") ?: "");
	if (shown) {
		go_round(&tui);
		screen_close();
		shown = tui.panes[tui.current];
	}
	for (enum pane_id id = 0; id < PANES; id++)
		tui_drop(&tui, id);
	free(tui.filters);
	free(tui.graph_fields);
	free(tui.report_fields);
	free(tui.search);
	return shown;
}
