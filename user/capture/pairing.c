/* What each raw event does to a thread's frames: one tight loop, and the general rules behind it.
 */
#include "user/capture/pairing.h"

#include <sys/param.h>

#include "user/capture/counting.h"
#include "user/capture/plain.h"
#include "user/capture/python/frames.h"

#define SLOT_BYTES 8

/* An unwinder's own frames are larger than this. */
#define UNWINDER_BYTES 512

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

/* Whether @frame, a scope, is inlined in the same function as the frame below it. */
static bool is_inlined(const struct frame *frame)
{
	return frame_is_scope(frame) && frame_is_scope(frame - 1) &&
	       frame->call_site == frame[-1].call_site;
}

static size_t depth_above(const struct stack *stack, uint64_t sp)
{
	size_t depth = stack->depth;

	while (stack->frames[depth].sp <= sp)
		depth--;
	return depth;
}

/* Inside a function the stack pointer moves both ways, so inlined scopes last as their host does.
 */
static void abandon_up_to(struct nesting *nesting, uint64_t sp)
{
	const struct stack *stack = nesting->pairing->current;
	size_t depth = depth_above(stack, sp);

	for (; depth < stack->depth && is_inlined(&stack->frames[depth + 1]); depth++)
		stack->frames[depth + 1].sp = stack->frames[depth].sp;
	nesting_abandon(nesting, depth);
}

/* A function that is already in the chain closes back to itself, so an endless one stays flat. */
static void enter_by_tail_call(struct nesting *nesting, struct frame frame)
{
	const struct stack *stack = nesting->pairing->current;

	abandon_up_to(nesting, frame.sp - 1);
	for (size_t depth = stack->depth; stack->frames[depth].sp == frame.sp; depth--) {
		if (stack->frames[depth].function != frame.function)
			continue;
		while (stack->depth >= depth)
			nesting_pop(nesting, EVENT_EXIT);
		break;
	}
	if (frame.kind == FRAME_CALL && stack_top(stack)->sp == frame.sp)
		frame.kind = FRAME_TAIL;
	nesting_push(nesting, EVENT_ENTRY, frame);
}

static void enter(struct pair_workspace *workspace, uint32_t kind, uint32_t site, uint64_t sp)
{
	struct nesting *nesting = &workspace->nesting;
	struct frame frame = {
		.sp = sp,
		.function = catalog_function(workspace->catalog, site),
		.kind = kind == RAW_ENTRY || kind == RAW_TAIL_ENTRY ? FRAME_CALL : FRAME_BARE,
	};

	if (frame.function == NO_FUNCTION) {
		nesting_emit(nesting, EVENT_LOST, 1);
	} else if (kind == RAW_TAIL_ENTRY || kind == RAW_BARE_TAIL_ENTRY) {
		enter_by_tail_call(nesting, frame);
	} else {
		abandon_up_to(nesting, sp);
		nesting_push(nesting, EVENT_ENTRY, frame);
	}
}

/* It may match nothing: setjmp returns twice, and untraced functions have exit hooks too. */
static void leave(struct nesting *nesting, uint64_t sp)
{
	const struct stack *stack = nesting->pairing->current;

	abandon_up_to(nesting, sp - 1);
	while (stack_top(stack)->sp == sp && !frame_is_scope(stack_top(stack)))
		nesting_pop(nesting, EVENT_EXIT);
}

static const struct recipes *recipes_of(const struct pair_workspace *workspace, uint32_t function)
{
	return workspace->recipes && function < TRACE_NUMBER_LIMIT ? workspace->recipes[function] :
								     NULL;
}

static void enter_with_values(struct pair_workspace *workspace, uint32_t kind, uint32_t site,
			      uint64_t sp)
{
	struct sampler *sampler = &workspace->sampler;
	struct nesting *nesting = &workspace->nesting;
	uint32_t function = catalog_function(workspace->catalog, site);
	const struct recipes *recipes = recipes_of(workspace, function);

	if (!recipes || (kind > RAW_BARE_TAIL_ENTRY && kind != RAW_SCOPE_ENTRY)) {
		nesting_emit(nesting, EVENT_LOST, 1);
		return;
	}
	sampler_watch(sampler, nesting, &recipes->entry, kind == RAW_SCOPE_ENTRY);
	if (recipes->entry.counted && kind != RAW_ENTRY && kind != RAW_TAIL_ENTRY)
		counting_forgo(sampler);
	if (kind == RAW_SCOPE_ENTRY) {
		sampler_hold(sampler, nesting->pairing, function, recipes);
		return;
	}
	enter(workspace, kind, site, sp);
	sampler_attach(sampler, nesting, &recipes->entry);
	if (kind == RAW_BARE_ENTRY || kind == RAW_BARE_TAIL_ENTRY)
		sampler_forgo_result(nesting, &recipes->exit);
	sampler_watch(sampler, nesting, &recipes->entry, true);
	counting_enter(sampler, nesting, &recipes->entry);
}

/* Each function in a chain of tail calls has a sample of its own, or shares one. */
static void leave_with_values(struct pair_workspace *workspace, uint64_t sp)
{
	struct nesting *nesting = &workspace->nesting;
	const struct stack *stack = nesting->pairing->current;

	abandon_up_to(nesting, sp - 1);
	while (stack_top(stack)->sp == sp && !frame_is_scope(stack_top(stack))) {
		const struct recipes *recipes = recipes_of(workspace, stack_top(stack)->function);

		if (recipes) {
			sampler_watch(&workspace->sampler, nesting, &recipes->exit, false);
			counting_leave(&workspace->sampler, nesting, &recipes->exit);
		}
		nesting_pop(nesting, EVENT_EXIT);
		if (recipes)
			sampler_attach(&workspace->sampler, nesting, &recipes->exit);
	}
}

static void enter_scope(struct pair_workspace *workspace, uint64_t sp, union raw_payload payload)
{
	struct known_scope *known = scope_slot(workspace, payload.scope.function);
	struct nesting *nesting = &workspace->nesting;
	const struct stack *stack = nesting->pairing->current;
	const struct frame *top = stack_top(stack);
	struct frame frame;

	if (!scope_is_known(known, payload))
		*known = (struct known_scope){ payload.scope.function, payload.scope.layout,
					       catalog_function_at(workspace->catalog,
								   payload.scope.layout,
								   payload.scope.function) };
	frame = scope_frame(sp, known->function, payload);
	if (!frame_is_scope(top) || top->call_site != frame.call_site) {
		abandon_up_to(nesting, frame.sp);
	} else {
		/* To be entered again in the same place, it must have been left. */
		for (; top->kind == FRAME_DOUBTFUL_SCOPE && top->sp == frame.sp; top--)
			if (top->tag == frame.tag)
				nesting_abandon(nesting, top - stack->frames - 1);
	}
	nesting_push(nesting, EVENT_ENTRY, frame);
	sampler_release(nesting, frame.function);
}

static void leave_scope(struct nesting *nesting, uint32_t tag)
{
	const struct stack *stack = nesting->pairing->current;

	for (size_t depth = stack->depth; depth > 0; depth--) {
		if (frame_is_scope(&stack->frames[depth]) && stack->frames[depth].tag == tag) {
			nesting_abandon(nesting, depth);
			nesting_pop(nesting, EVENT_EXIT);
			return;
		}
	}
}

/*
 * The program goes on in the function whose stack pointer is @sp. One that calls setjmp is never
 * inlined. After an exception gcc reports the inlined scopes that it leaves, and clang does not.
 */
static void land(struct nesting *nesting, uint64_t sp, bool by_longjmp)
{
	const struct stack *stack = nesting->pairing->current;
	struct frame *frame;

	nesting_abandon(nesting, depth_above(stack, sp - SLOT_BYTES));
	for (frame = stack_top(stack); is_inlined(frame) && frame->sp == frame[-1].sp; frame--) {
		if (frame->sp >= sp || frame->kind == FRAME_NAMED_SCOPE)
			break;
		if (by_longjmp)
			nesting_pop(nesting, EVENT_UNWIND);
		else
			frame->kind = FRAME_DOUBTFUL_SCOPE;
	}
}

/* The return address lay at @address: in its slot, or where the function has saved it below. */
static void mark_bare(const struct stack *stack, uint64_t address)
{
	size_t depth = depth_above(stack, address - 1);
	uint64_t sp = stack->frames[depth].sp;

	for (; depth && stack->frames[depth].sp == sp && !frame_is_scope(&stack->frames[depth]);
	     depth--)
		stack->frames[depth].kind = FRAME_BARE;
}

/* Returns false, having done nothing, if it needs the turn. */
static bool apply(struct pair_workspace *workspace, struct raw_event event,
		  union raw_payload payload, bool has_turn)
{
	struct nesting *nesting = &workspace->nesting;
	uint32_t kind = raw_event_code(event) >> RAW_KIND_SHIFT;
	uint32_t value = raw_event_code(event) & RAW_VALUE_MASK;
	uint64_t sp = raw_event_address(event);

	if (kind == RAW_LOST ||
	    (kind >= RAW_KINDS && !raw_is_memory(kind) && kind != RAW_ANNOTATION &&
	     !(kind == RAW_VALUES && workspace->sampler.count))) {
		nesting_emit(nesting, EVENT_LOST, kind == RAW_LOST ? (uint32_t)sp : 1);
		return true;
	}
	if (sp < SLOT_BYTES || (kind == RAW_STACK && !has_turn) ||
	    !nesting_locate(nesting, sp, has_turn))
		return sp < SLOT_BYTES;

	switch (kind) {
	case RAW_EXIT:
		leave(nesting, sp);
		break;
	case RAW_VALUES:
		kind = workspace->sampler.samples->head.kind;
		if (kind == RAW_EXIT)
			leave_with_values(workspace, sp);
		else
			enter_with_values(workspace, kind, value, sp);
		break;
	case RAW_SCOPE_ENTRY:
		enter_scope(workspace, sp, payload);
		break;
	case RAW_SCOPE_EXIT:
		leave_scope(nesting, value);
		break;
	case RAW_ALLOCATED:
	case RAW_FREED:
		abandon_up_to(nesting, sp - 1);
		allocations_mark(&workspace->allocations, nesting, kind);
		if (workspace->allocations.block.flags & BLOCK_ENDS_CALL)
			leave(nesting, sp);
		break;
	case RAW_ANNOTATION:
		abandon_up_to(nesting, sp);
		annotations_apply(&workspace->annotations, nesting, sp);
		break;
	case RAW_UNWRAPPED:
		mark_bare(nesting->pairing->current, sp);
		break;
	case RAW_LANDED:
		land(nesting, sp, true);
		break;
	case RAW_LANDING:
		/* A traced unwinder still has to return, and its exits then tell the same. */
		if (stack_top(nesting->pairing->current)->sp - sp > UNWINDER_BYTES &&
		    payload.landing_sp > sp)
			land(nesting, payload.landing_sp, false);
		break;
	case RAW_STACK:
		nesting_declare(nesting, payload.stack.low, payload.stack.high);
		break;
	default:
		enter(workspace, kind, value, sp);
	}
	return true;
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
		if (!apply(run->workspace, event, payload, offset <= run->turn))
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
		taken = apply(run->workspace, raw_event_make(0, post->code, post->address),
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
