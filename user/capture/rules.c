/* What each kind of raw event does to a thread's frames, whatever state those are in. */
#include "user/capture/rules.h"

#include "user/capture/counting.h"

#define SLOT_BYTES 8

/* An unwinder's own frames are larger than this. */
#define UNWINDER_BYTES 512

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

/*
 * Whether an exit needs no frame. A call from before the recording lies above any that its stack
 * has had since. A second return follows a landing, unless setcontext or a cancellation brought it.
 */
static bool is_excused(const struct pair_workspace *workspace, uint64_t sp)
{
	const struct pairing *pairing = workspace->nesting.pairing;

	return sp > pairing->current->frames[1].sp || sp + SLOT_BYTES == pairing->landed_sp ||
	       (pairing->current == &pairing->home && catalog_may_return_twice(workspace->catalog));
}

/* A stub's exit that finds no frame shows that two stacks were taken for one. */
static void check_stub_exit(const struct pair_workspace *workspace, uint64_t sp)
{
	struct pairing *pairing = workspace->nesting.pairing;
	const struct stack *stack = pairing->current;

	if (pairing->others->has_gap || stack->frames[depth_above(stack, sp - 1)].sp == sp ||
	    is_excused(workspace, sp))
		return;
	pairing->others->has_gap = true;
	catalog_add_gap(workspace->catalog,
			"some calls are nested and timed wrongly: the program has coroutines "
			"that share one stack, or whose stacks are under 16 KiB");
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

bool rules_apply(struct pair_workspace *workspace, struct raw_event event,
		 union raw_payload payload, bool has_turn)
{
	struct nesting *nesting = &workspace->nesting;
	uint32_t kind = raw_event_code(event) >> RAW_KIND_SHIFT;
	uint32_t value = raw_event_code(event) & RAW_VALUE_MASK;
	uint64_t sp = raw_event_address(event);

	if (kind == RAW_LOST ||
	    (kind >= RAW_KINDS && !raw_is_memory(kind) && kind != RAW_ANNOTATION &&
	     !(kind == RAW_VALUES && workspace->sampler.count))) {
		nesting->pairing->others->has_gap = true;
		nesting_emit(nesting, EVENT_LOST, kind == RAW_LOST ? (uint32_t)sp : 1);
		return true;
	}
	if (sp < SLOT_BYTES || (kind == RAW_STACK && !has_turn) ||
	    !nesting_locate(nesting, sp, has_turn))
		return sp < SLOT_BYTES;

	if (value == EXIT_FROM_STUB &&
	    (kind == RAW_VALUES ? workspace->sampler.samples->head.kind : kind) == RAW_EXIT)
		check_stub_exit(workspace, sp);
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
		nesting->pairing->landed_sp = sp;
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
