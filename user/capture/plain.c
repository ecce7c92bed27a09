/*
 * The recorder's hot loop: a short cut through pairing.c's rules for the events that programs
 * mostly make. It changes nothing for any other event, and stops there.
 *
 * It branches on the kind of event. Programs repeat themselves, so that is well predicted, and
 * it measures faster than making each store's address wait for a load.
 */
#include "user/capture/plain.h"

#include <sys/param.h>

#define PREFETCH_EVENTS 48

/* Each step returns false, having changed nothing, if it needs the general rules. */
struct cursor {
	struct frame *top;
	struct event *out;
	const struct frame *last_frame;
	struct value_set *set;
	uint32_t *words;
};

static inline bool push(struct cursor *at, uint64_t time_ns, uint64_t sp, uint32_t function,
			enum frame_kind kind)
{
	if (unlikely(function == NO_FUNCTION || at->top == at->last_frame))
		return false;
	at->top++;
	at->top->sp = sp;
	at->top->function = function;
	at->top->kind = kind;
	*at->out++ = (struct event){ time_ns, EVENT_ENTRY, function };
	return true;
}

static inline void pop(struct cursor *at, uint64_t time_ns)
{
	at->top--;
	*at->out++ = (struct event){ time_ns, EVENT_EXIT, 0 };
}

static inline uint32_t function_of(const struct pair_workspace *workspace, uint32_t site)
{
	return __atomic_load_n(&workspace->known_sites[site], __ATOMIC_ACQUIRE) - 1;
}

static inline bool leave(struct cursor *at, uint64_t time_ns, uint64_t sp)
{
	if (unlikely(at->top->sp != sp))
		return false;
	if (at->top->kind == FRAME_CALL) {
		pop(at, time_ns);
		return true;
	}
	if (at->top->kind != FRAME_TAIL || at->top[-1].kind != FRAME_CALL)
		return false;
	pop(at, time_ns);
	pop(at, time_ns);
	return true;
}

static inline bool enter_by_tail_call(struct cursor *at, uint64_t time_ns, uint64_t sp,
				      uint32_t function)
{
	const struct frame *link = at->top;

	if (link->sp != sp)
		return false;
	for (; link->sp == sp; link--)
		if (link->function == function)
			return false;
	return push(at, time_ns, sp, function, FRAME_TAIL);
}

static inline bool enter_scope(struct cursor *at, uint64_t time_ns, uint64_t sp,
			       struct pair_workspace *workspace, union raw_payload payload)
{
	const struct known_scope *known = scope_slot(workspace, payload.scope.function);
	struct frame frame = scope_frame(sp, known->function, payload);

	if (unlikely(!scope_is_known(known, payload) || frame.sp > at->top->sp))
		return false;
	if ((at->top->call_site != frame.call_site || at->top->kind != FRAME_SCOPE) &&
	    frame.sp == at->top->sp)
		return false;
	if (!push(at, time_ns, frame.sp, frame.function, FRAME_SCOPE))
		return false;
	at->top->tag = frame.tag;
	at->top->call_site = frame.call_site;
	return true;
}

static inline bool leave_scope(struct cursor *at, uint64_t time_ns, uint32_t tag)
{
	if (unlikely(at->top->kind != FRAME_SCOPE || at->top->tag != tag ||
		     at->top->function == NO_FUNCTION))
		return false;
	pop(at, time_ns);
	return true;
}

static inline bool in_window(const struct pairing *pairing, uint64_t sp)
{
	return sp - pairing->window_low < pairing->window_size;
}

/* Whether the sample @head is all that @recipe asks for, and makes at most one set. */
static inline bool is_plain(const struct recipe *recipe, struct sample head)
{
	return !head.more && recipe->row == head.row && recipe->fixed_bytes <= head.bytes &&
	       recipe->groups.count == (head.row != 0) && !recipe->watches && !recipe->counted;
}

/* Its words are in place. */
static inline void attach(struct cursor *at, const struct nesting *nesting, uint32_t shape,
			  size_t word_count)
{
	*at->set++ = (struct value_set){ shape, (uint16_t)(at->out - nesting->events),
					 (uint16_t)word_count };
	at->words += word_count;
}

static inline const struct recipes *recipes_of(const struct pair_workspace *workspace,
					       uint32_t function)
{
	return function != NO_FUNCTION ? workspace->recipes[function] : NULL;
}

static inline bool may_leave(const struct cursor *at, uint64_t sp)
{
	return at->top->kind == FRAME_CALL && at->top->sp == sp;
}

static inline bool enter(struct cursor *at, uint64_t time_ns, uint64_t sp, uint32_t function,
			 const struct pairing *pairing)
{
	return !unlikely(sp >= at->top->sp || !in_window(pairing, sp)) &&
	       push(at, time_ns, sp, function, FRAME_CALL);
}

/* Whether @shortcut is for the sample at @sample, whose head is @word; if so it copies that. */
static inline bool copy_short(const struct cursor *at, struct pair_workspace *workspace,
			      const struct shortcut *shortcut, uint64_t word,
			      const struct raw_event *sample, const struct raw_event *end)
{
	return (word | SAMPLE_KIND_BITS) == shortcut->head && sample + shortcut->room <= end &&
	       sampler_copy(&workspace->sampler, shortcut, (const char *)sample + sizeof(word),
			    at->words);
}

/* Takes a RAW_VALUES that has a shortcut. Returns the room of its @sample, in events; 0 as above.
 */
static inline size_t take_short(struct cursor *at, uint64_t time_ns, uint64_t sp, uint32_t site,
				const struct pairing *pairing, struct pair_workspace *workspace,
				const struct raw_event *sample, const struct raw_event *end)
{
	const uint64_t word = read_sample_word(sample);
	const struct shortcut *shortcut;
	const struct recipes *recipes;
	uint32_t function;

	if (sample_of_word(word).kind == RAW_EXIT) {
		if (unlikely(!may_leave(at, sp) ||
			     !(recipes = recipes_of(workspace, at->top->function)) ||
			     !copy_short(at, workspace, shortcut = &recipes->exit.shortcut, word,
					 sample, end)))
			return 0;
		pop(at, time_ns);
	} else {
		function = function_of(workspace, site);
		if (unlikely(sample_of_word(word).kind != RAW_ENTRY ||
			     !(recipes = recipes_of(workspace, function)) ||
			     !copy_short(at, workspace, shortcut = &recipes->entry.shortcut, word,
					 sample, end) ||
			     !enter(at, time_ns, sp, function, pairing)))
			return 0;
	}
	attach(at, &workspace->nesting, shortcut->shape, shortcut->word_count);
	return shortcut->room;
}

/* The same for strings, tail calls and pointers with names. Apart, it costs the loop no register.
 */
static __attribute__((noinline)) size_t take_long(struct cursor *at, uint64_t time_ns, uint64_t sp,
						  uint32_t site, const struct pairing *pairing,
						  struct pair_workspace *workspace,
						  const struct raw_event *sample,
						  const struct raw_event *end)
{
	const struct sample head = sample_of_word(read_sample_word(sample));
	const size_t room = howmany(sizeof(head) + head.bytes, RAW_BYTES);
	const uint32_t function =
		head.kind == RAW_EXIT ? at->top->function : function_of(workspace, site);
	const struct recipes *recipes = recipes_of(workspace, function);
	const struct recipe *recipe;
	const struct values *values;

	if (!recipes || sample + room > end || at->words >= workspace->nesting.words + BATCH_WORDS)
		return 0;
	recipe = head.kind == RAW_EXIT ? &recipes->exit : &recipes->entry;
	if (!is_plain(recipe, head))
		return 0;
	if (head.kind == RAW_EXIT && may_leave(at, sp))
		pop(at, time_ns);
	else if (head.kind == RAW_TAIL_ENTRY ?
			 !enter_by_tail_call(at, time_ns, sp, function) :
			 head.kind != RAW_ENTRY || !enter(at, time_ns, sp, function, pairing))
		return 0;
	if (head.row) {
		values = sampler_pick(&workspace->sampler, recipe, head,
				      (const char *)sample + sizeof(head), at->words);
		attach(at, &workspace->nesting, values->shape, values->count);
	}
	return room;
}

static inline __attribute__((always_inline)) void
run_loop(struct pairing *pairing, struct pair_run *run, int64_t last_offset, bool with_values)
{
	struct pair_workspace *workspace = run->workspace;
	struct nesting *nesting = &workspace->nesting;
	struct stack *stack = pairing->current;
	const struct tick_span *span = run->span;
	const struct raw_event *next = run->next, *const end = run->end;
	uint64_t last_ns = pairing->last_ns, limit;
	struct cursor at;

	if (last_offset < 0)
		return;
	limit = MIN((uint64_t)last_offset, span->short_length);
	stack_reserve(stack, 1);
	at = (struct cursor){ stack_top(stack), nesting->events + nesting->count,
			      stack->frames + stack->capacity - 1,
			      nesting->sets + nesting->set_count,
			      nesting->words + nesting->word_count };
	for (; next < end; next++) {
		struct raw_event event = read_event(next);
		uint64_t offset = tick_span_offset(span, event), sp = raw_event_address(event);
		uint64_t time_ns = tick_span_short_ns(span, offset);
		uint32_t code = raw_event_code(event);

		/* The lines are in another CPU's cache, and may be far away. */
		__builtin_prefetch(next + PREFETCH_EVENTS);
		if (unlikely(offset > limit || time_ns < last_ns))
			break;
		if (with_values && code >> RAW_KIND_SHIFT == RAW_VALUES) {
			const uint32_t site = code & RAW_VALUE_MASK;
			size_t room;

			if (unlikely(next + 1 == end))
				break;
			room = take_short(&at, time_ns, sp, site, pairing, workspace, next + 1,
					  end);
			if (unlikely(!room)) {
				struct cursor copy = at;

				room = take_long(&copy, time_ns, sp, site, pairing, workspace,
						 next + 1, end);
				at = copy;
			}
			if (!room)
				break;
			next += room;
		} else if (code >> RAW_KIND_SHIFT == RAW_EXIT) {
			if (!leave(&at, time_ns, sp))
				break;
		} else if (code <= raw_code(RAW_ENTRY, RAW_VALUE_MASK)) {
			if (!enter(&at, time_ns, sp, function_of(workspace, code), pairing))
				break;
		} else if (code == raw_code(RAW_SCOPE_ENTRY, 0)) {
			if (unlikely(next + 1 == end || !in_window(pairing, sp)) ||
			    !enter_scope(&at, time_ns, sp, workspace, read_payload(next)))
				break;
			next++;
		} else if (code >> RAW_KIND_SHIFT == RAW_SCOPE_EXIT) {
			if (unlikely(!in_window(pairing, sp)) ||
			    !leave_scope(&at, time_ns, code & RAW_VALUE_MASK))
				break;
		} else if (code >> RAW_KIND_SHIFT != RAW_TAIL_ENTRY ||
			   !enter_by_tail_call(&at, time_ns, sp,
					       function_of(workspace, code & RAW_VALUE_MASK))) {
			break;
		}
		last_ns = time_ns;
	}
	run->next = next;
	pairing->last_ns = last_ns;
	stack->depth = at.top - stack->frames;
	nesting->count = at.out - nesting->events;
	if (with_values) {
		nesting->set_count = at.set - nesting->sets;
		nesting->word_count = at.words - nesting->words;
	}
}

/* A recording without values has a loop that knows nothing of them. */
void plain_run(struct pairing *pairing, struct pair_run *run, int64_t last_offset)
{
	if (run->workspace->recipes)
		run_loop(pairing, run, last_offset, true);
	else
		run_loop(pairing, run, last_offset, false);
}
