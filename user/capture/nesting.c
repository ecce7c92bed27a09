/* Keeps a thread's events nested while it moves between stacks, forks, or ends. */
#include "user/capture/nesting.h"

#include <string.h>

#include "user/capture/counting.h"

/*
 * Where nobody has declared a stack, an address this close to what has been seen of one belongs to
 * it. Coroutines' stacks are seldom under 16 KiB, and their frames seldom over 8.
 */
#define NEAR_BELOW_BYTES 8192
#define NEAR_ABOVE_BYTES 1024

void nesting_flush(struct nesting *nesting)
{
	struct pairing *pairing = nesting->pairing;
	const struct batch batch = { nesting->events, nesting->count, nesting->sets,
				     nesting->set_count, nesting->words };

	if (batch.count || batch.set_count)
		pairing->sink(pairing->context, &batch);
	nesting_begin(nesting, pairing);
}

void nesting_emit(struct nesting *nesting, enum event_kind kind, uint32_t value)
{
	nesting->events[nesting->count++] =
		(struct event){ nesting->pairing->last_ns, kind, value };
	nesting->may_attach = kind == EVENT_ENTRY || kind == EVENT_EXIT || kind >= EVENT_MARK;
	if (nesting->count >= BLOCK_EVENTS)
		nesting_flush(nesting);
}

void nesting_attach_events(struct nesting *nesting, const struct event *events, size_t count)
{
	uint32_t words[VALUE_WORD_LIMIT];

	for (size_t at = 0; at < count;) {
		uint32_t shape = events[at++].value;
		size_t word_count = 0;

		for (; at < count && events[at].kind == EVENT_WORD; at++)
			words[word_count++] = events[at].value;
		nesting_attach_words(nesting, shape, words, word_count);
	}
}

static void emit_frame(struct nesting *nesting, enum event_kind kind, const struct frame *frame)
{
	if (frame->function != NO_FUNCTION)
		nesting_emit(nesting, kind, event_pushes(kind) ? frame->function : 0);
}

void nesting_push(struct nesting *nesting, enum event_kind kind, struct frame frame)
{
	struct stack *stack = nesting->pairing->current;

	if (frame.sp > stack_top(stack)->sp)
		frame.sp = stack_top(stack)->sp;
	stack_reserve(stack, 1);
	stack->frames[++stack->depth] = frame;
	emit_frame(nesting, kind, &frame);
}

void nesting_pop(struct nesting *nesting, enum event_kind kind)
{
	struct stack *stack = nesting->pairing->current;

	emit_frame(nesting, kind, &stack->frames[stack->depth--]);
}

void nesting_abandon(struct nesting *nesting, size_t depth)
{
	const struct stack *stack = nesting->pairing->current;

	while (stack->depth > depth)
		nesting_pop(nesting,
			    stack_top(stack)->kind == FRAME_BARE ? EVENT_CLOSE : EVENT_UNWIND);
}

void nesting_trim_overlay(struct nesting *nesting, size_t count, enum event_kind kind)
{
	for (; nesting->pairing->overlay.count > count; nesting->pairing->overlay.count--)
		nesting_emit(nesting, kind, 0);
}

static void go_home(struct nesting *nesting)
{
	struct pairing *pairing = nesting->pairing;
	struct stack *stack = pairing->current;

	if (stack == &pairing->home)
		return;
	nesting_trim_overlay(nesting, 0, EVENT_CLOSE);
	for (size_t depth = stack->depth; depth > 0; depth--)
		emit_frame(nesting, EVENT_SUSPEND, &stack->frames[depth]);
	nesting_emit(nesting, EVENT_STACK, 0);
	stack->runner = NULL;
	pairing->current = &pairing->home;
	pairing->window_size = 0;
}

/* A thread that left a stack has made no event since, or it would have gone home by itself. */
static void take_from_runner(struct nesting *nesting, struct stack *stack)
{
	struct pairing *own = nesting->pairing;

	if (!stack->runner)
		return;
	nesting_flush(nesting);
	nesting->pairing = stack->runner;
	go_home(nesting);
	nesting_flush(nesting);
	nesting->pairing = own;
}

static void switch_to(struct nesting *nesting, struct stack *stack)
{
	struct pairing *pairing = nesting->pairing;

	if (stack == pairing->current)
		return;
	go_home(nesting);
	if (stack == &pairing->home)
		return;
	take_from_runner(nesting, stack);
	stack->runner = pairing;
	pairing->current = stack;
	nesting_emit(nesting, EVENT_STACK, stack->id);
	for (size_t depth = 1; depth <= stack->depth; depth++)
		emit_frame(nesting, EVENT_RESUME, &stack->frames[depth]);
}

static void forget_stacks(struct nesting *nesting, uint64_t low, uint64_t high)
{
	struct stack_set *others = nesting->pairing->others;
	struct stack *stack;

	while ((stack = stack_set_find(others, low, high))) {
		take_from_runner(nesting, stack);
		stack_set_remove(others, stack);
	}
}

static void enter_window(struct nesting *nesting, struct stack *stack, uint64_t low, uint64_t high)
{
	switch_to(nesting, stack);
	nesting->pairing->window_low = low;
	nesting->pairing->window_size = high - low;
}

static bool host_is_open(const struct stack *home, const struct stack *nested)
{
	const struct frame *frame = &home->frames[nested->host_depth];

	return nested->host_depth <= home->depth && frame->sp == nested->host.sp &&
	       frame->function == nested->host.function;
}

static void locate_among_nested(struct nesting *nesting, uint64_t sp)
{
	struct pairing *pairing = nesting->pairing;
	struct stack *stack = stack_set_find(pairing->others, sp, sp + 1);

	if (stack && host_is_open(&pairing->home, stack)) {
		enter_window(nesting, stack, stack->low, stack->high);
		return;
	}
	forget_stacks(nesting, sp, sp + 1);
	enter_window(nesting, &pairing->home, sp, sp + 1);
}

/* The undeclared stack nearest to one end of the range, unless a declared one is nearer. */
static struct stack *nearest_undeclared(const struct stack_set *set, uint64_t low, uint64_t high,
					bool to_low)
{
	struct stack *nearest = NULL, *stack;

	while (low < high && (stack = stack_set_find(set, low, high))) {
		nearest = stack;
		if (to_low)
			high = stack->low;
		else
			low = stack->high;
	}
	return nearest && !nearest->declared ? nearest : NULL;
}

static void locate_elsewhere(struct nesting *nesting, uint64_t sp)
{
	struct stack_set *others = nesting->pairing->others;
	struct stack *stack = stack_set_find(others, sp, sp + 1);

	if (!stack && (stack = nearest_undeclared(others, sp, sp + NEAR_BELOW_BYTES, true)))
		stack->low = sp;
	if (!stack && (stack = nearest_undeclared(others, sp - NEAR_ABOVE_BYTES, sp, false)))
		stack->high = sp + 1;
	if (!stack)
		stack = stack_set_add(others, sp, sp + 1);
	enter_window(nesting, stack, stack->low, stack->high);
}

bool nesting_locate(struct nesting *nesting, uint64_t sp, bool has_turn)
{
	struct pairing *pairing = nesting->pairing;
	struct stack *home = &pairing->home;
	bool at_home = sp >= home->low && sp < home->high;

	if (sp - pairing->window_low < pairing->window_size)
		return true;
	if (at_home && sp >= pairing->nested_high)
		enter_window(nesting, home, pairing->nested_high, home->high);
	else if (at_home && sp < pairing->nested_low)
		enter_window(nesting, home, home->low, pairing->nested_low);
	else if (!has_turn)
		return false;
	else if (at_home)
		locate_among_nested(nesting, sp);
	else
		locate_elsewhere(nesting, sp);
	return true;
}

void nesting_declare(struct nesting *nesting, uint64_t low, uint64_t high)
{
	struct pairing *pairing = nesting->pairing;
	const struct stack *home = &pairing->home, *current = pairing->current;
	struct stack *stack;

	/* One in a coroutine's own local array is not told apart from the coroutine's. */
	if (low >= high || (current != home && low < current->high && high > current->low))
		return;
	forget_stacks(nesting, low, high);
	stack = stack_set_add(pairing->others, low, high);
	stack->declared = true;
	if (low < home->low || high > home->high)
		return;
	for (stack->host_depth = home->depth; home->frames[stack->host_depth].sp < high;)
		stack->host_depth--;
	stack->host = home->frames[stack->host_depth];
	if (pairing->nested_low == pairing->nested_high || low < pairing->nested_low)
		pairing->nested_low = low;
	if (high > pairing->nested_high)
		pairing->nested_high = high;
	pairing->window_size = 0;
}

void pairing_start(struct pairing *pairing, const struct lane_start *start,
		   struct stack_set *others, uint64_t time_ns, batch_sink_fn *sink, void *context)
{
	struct nesting nesting;

	*pairing = (struct pairing){
		.current = &pairing->home,
		.others = others,
		.nested_low = start->stack_low,
		.nested_high = start->stack_low,
		.last_ns = time_ns,
		.sink = sink,
		.context = context,
	};
	stack_init(&pairing->home, start->stack_low, start->stack_high);
	nesting_begin(&nesting, pairing);
	if (start->stack_low < start->stack_high)
		forget_stacks(&nesting, start->stack_low, start->stack_high);
}

bool pairing_has_open_frames(const struct pairing *pairing)
{
	return pairing->home.depth || pairing->current->depth || pairing->overlay.count;
}

void pairing_finish(struct pairing *pairing, uint64_t unwind_ns)
{
	struct nesting nesting;

	nesting_begin(&nesting, pairing);
	if (unwind_ns) {
		if (unwind_ns > pairing->last_ns)
			pairing->last_ns = unwind_ns;
		nesting_trim_overlay(&nesting, 0, EVENT_UNWIND);
		nesting_abandon(&nesting, 0);
		go_home(&nesting);
		nesting_abandon(&nesting, 0);
		nesting_flush(&nesting);
	}
	pairing->current->runner = NULL;
	stack_free_frames(&pairing->home);
	stack_set_clear(&pairing->greenlets);
	array_free(&pairing->overlay);
	array_free(&pairing->held_values);
	counting_finish(pairing);
}

struct fork_snapshot {
	struct stack home;
	struct stack current; /* its id is 0 if that is home */
	bool has_gap;
	struct frame frames[]; /* of both */
};

struct fork_snapshot *pairing_snapshot(const struct pairing *pairing)
{
	const struct stack *home = &pairing->home, *current = pairing->current;
	size_t above = current == home ? 0 : current->depth;
	struct fork_snapshot *snapshot =
		must_calloc(1, sizeof(*snapshot) + (home->depth + above) * sizeof(struct frame));

	snapshot->home = *home;
	snapshot->current = *current;
	snapshot->has_gap = pairing->others->has_gap;
	memcpy(snapshot->frames, home->frames + 1, home->depth * sizeof(struct frame));
	memcpy(snapshot->frames + home->depth, current->frames + 1, above * sizeof(struct frame));
	return snapshot;
}

void pairing_inherit(struct pairing *pairing, const struct fork_snapshot *snapshot)
{
	const struct stack *current = &snapshot->current;
	const struct frame *frame = snapshot->frames;
	struct nesting nesting;

	if (snapshot->has_gap)
		pairing->others->has_gap = true;
	/* A child that starts on a stack of its own never returns into its parent's frames. */
	if (snapshot->home.high != pairing->home.high)
		return;
	nesting_begin(&nesting, pairing);
	for (size_t depth = 0; depth < snapshot->home.depth; depth++)
		nesting_push(&nesting, EVENT_INHERIT, *frame++);
	if (current->id) {
		struct stack *stack;

		nesting_declare(&nesting, current->low, current->high);
		stack = stack_set_find(pairing->others, current->low, current->high);
		stack->declared = current->declared;
		switch_to(&nesting, stack);
		for (size_t depth = 0; depth < current->depth; depth++)
			nesting_push(&nesting, EVENT_INHERIT, *frame++);
	}
	nesting_flush(&nesting);
}
