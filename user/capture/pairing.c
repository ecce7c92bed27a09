/* Takes a thread's raw events and letters in the order of time, for as long as it has the turn. */
#include "user/capture/pairing.h"

#include <sys/param.h>

#include "user/capture/python/frames.h"
#include "user/capture/rules.h"

struct pair_workspace *pair_workspace_create(struct catalog *catalog)
{
	struct pair_workspace *workspace = must_calloc(1, sizeof(*workspace));

	workspace->catalog = catalog;
	workspace->sampler.catalog = catalog;
	workspace->allocations.catalog = catalog;
	workspace->annotations.catalog = catalog;
	workspace->recipes = catalog_recipes(catalog);
	workspace->known_sites = catalog_known_sites(catalog);
	return workspace;
}

void pair_workspace_destroy(struct pair_workspace *workspace)
{
	if (workspace)
		python_workspace_destroy(workspace->python);
	free(workspace);
}

/* Another thread may have taken a coroutine's stack, and given it back, between two events. */
static int64_t turn_on_this_stack(const struct pairing *pairing, const struct pair_run *run)
{
	return pairing->current == &pairing->home && !run->all_in_turn ? WHOLE_TURN : run->turn;
}

/* These come in runs, and the tight loop takes none of them. */
static bool next_is_long(const struct pair_run *run)
{
	uint32_t kind = run->next < run->end ? raw_event_code(*run->next) >> RAW_KIND_SHIFT : 0;

	return raw_is_memory(kind) || kind == RAW_ANNOTATION;
}

/*
 * A thread can enter the kernel between reading the clock and writing its event, which then has to
 * wait for the letters of its return. If it came back during this round, they come with the next.
 * The time of an event from before the span is too rough to compare.
 */
static bool awaits_return(struct pairing *pairing, const struct pair_run *run, int64_t offset,
			  uint64_t time_ns)
{
	if (offset > 0 && time_ns >= pairing->overlay_ns)
		return false;
	if (run->letter)
		return true;
	if (!pairing->awaited_ns)
		pairing->awaited_ns = run->span->end_ns;
	return pairing->awaited_ns == run->span->end_ns;
}

static enum pair_stop run_all(struct pairing *pairing, struct pair_run *run)
{
	const struct tick_span *span = run->span;
	int64_t until = run->letter ? tick_span_offset_of_ns(span, run->letter->post.time_ns) :
				      span->length;

	for (;;) {
		int64_t turn = turn_on_this_stack(pairing, run), offset;
		union raw_payload payload = { 0 };
		struct raw_event event;
		uint64_t time_ns;
		uint32_t kind;
		size_t more;

		if (!pairing->overlay.count && !pairing->held_values.count && !next_is_long(run))
			plain_run(pairing, run, MIN(turn, until));
		if (run->next >= run->end)
			return PAIR_AT_END;

		event = read_event(run->next);
		kind = raw_event_code(event) >> RAW_KIND_SHIFT;
		offset = tick_span_offset(span, event);
		time_ns = tick_span_bounded_ns(span, offset);
		if (tick_span_is_yet_to_come(span, offset) ||
		    (offset > until && offset <= span->length))
			return PAIR_TOO_NEW;
		if (pairing->overlay.count && awaits_return(pairing, run, offset, time_ns))
			return PAIR_TOO_NEW;
		if (offset > turn)
			return PAIR_OUT_OF_TURN;
		pairing->last_ns = MAX(pairing->last_ns, time_ns);
		nesting_trim_overlay(&run->workspace->nesting, 0, EVENT_CLOSE);
		if (raw_is_no_call(kind))
			return PAIR_NO_CALL;
		if (raw_is_python(kind)) {
			if (!python_run(pairing, run, event, offset <= run->turn, MIN(turn, until)))
				return PAIR_OUT_OF_TURN;
			continue;
		}
		if (raw_has_payload(kind) && run->next + 1 < run->end)
			payload = read_payload(run->next);
		more = kind == RAW_VALUES ?
			       sampler_take(&run->workspace->sampler, run->next + 1, run->end) :
			       raw_has_payload(kind);
		if (raw_is_memory(kind))
			more = allocations_take(&run->workspace->allocations, run,
						raw_event_code(event) & RAW_VALUE_MASK);
		else if (kind == RAW_ANNOTATION)
			more = annotations_take(&run->workspace->annotations, run,
						raw_event_code(event) & RAW_VALUE_MASK);
		if (!rules_apply(run->workspace, event, payload, offset <= run->turn))
			return PAIR_OUT_OF_TURN;
		run->next += 1 + more;
	}
}

enum pair_stop pairing_run(struct pairing *pairing, struct pair_run *run)
{
	struct nesting *nesting = &run->workspace->nesting;
	enum pair_stop stop;

	nesting_begin(nesting, pairing);
	stop = run_all(pairing, run);
	nesting_flush(nesting);
	return stop;
}

static void leave_overlay(struct nesting *nesting, uint32_t function)
{
	size_t count = nesting->pairing->overlay.count;

	while (count && nesting->pairing->overlay.items[count - 1] != function)
		count--;
	if (!count)
		return;
	nesting_trim_overlay(nesting, count, EVENT_CLOSE);
	nesting_trim_overlay(nesting, count - 1, EVENT_EXIT);
}

bool pairing_take_letter(struct pairing *pairing, const struct pair_run *run)
{
	const struct letter *letter = run->letter;
	const struct post *post = &letter->post;
	struct nesting *nesting = &run->workspace->nesting;
	int64_t offset = tick_span_offset_of_ns(run->span, post->time_ns);
	bool has_sample = post->kind == POST_RAW && post->code >> RAW_KIND_SHIFT == RAW_VALUES;
	bool taken = true;

	if ((post->kind == POST_RAW || run->all_in_turn) &&
	    offset > turn_on_this_stack(pairing, run))
		return false;
	if (post->only_inside && !pairing_has_open_frames(pairing))
		return true;
	nesting_begin(nesting, pairing);
	pairing->last_ns = MAX(pairing->last_ns, post->time_ns);
	if (post->kind == POST_RAW && post->code >> RAW_KIND_SHIFT != RAW_LOST &&
	    !raw_is_no_call(post->code >> RAW_KIND_SHIFT))
		nesting_trim_overlay(nesting, 0, EVENT_CLOSE);
	nesting->may_attach = false;
	if (has_sample)
		sampler_take(&run->workspace->sampler, letter->values,
			     letter->values + letter->value_count);
	if (post->kind == POST_RAW && !raw_is_no_call(post->code >> RAW_KIND_SHIFT)) {
		taken = rules_apply(run->workspace, raw_event_make(0, post->code, post->address),
				    post->payload, offset <= run->turn);
	} else if (post->kind == POST_ENTER) {
		if (!pairing->overlay.count) {
			pairing->overlay_ns = post->time_ns;
			pairing->awaited_ns = 0;
		}
		array_push(&pairing->overlay, post->code);
		nesting_emit(nesting, EVENT_ENTRY, post->code);
	} else if (post->kind == POST_LEAVE) {
		leave_overlay(nesting, post->code);
	} else if (post->kind == POST_LEAVE_TOP && pairing->overlay.count) {
		nesting_trim_overlay(nesting, pairing->overlay.count - 1, EVENT_EXIT);
	} else if (post->kind == POST_ABANDON) {
		nesting_trim_overlay(nesting, 0, EVENT_CLOSE);
	} else if (post->kind == POST_MARK) {
		nesting_emit(nesting, EVENT_MARK, post->code);
	}
	if (nesting->may_attach && !has_sample)
		nesting_attach_events(nesting, letter->values, letter->value_count);
	nesting_flush(nesting);
	return taken;
}
