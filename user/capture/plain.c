/*
 * The recorder's hot loop: a short cut through pairing.c's rules for the events that programs
 * mostly make. It changes nothing for any other event, and stops there.
 *
 * It branches on the kind of event. Programs repeat themselves, so that is well predicted, and
 * it measures faster than making each store's address wait for a load.
 */
#include "user/capture/plain.h"

#include <sys/param.h>

#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Each step returns false, having changed nothing, if it needs the general rules. */
struct cursor {
	struct frame *top;
	struct event *out;
	const struct frame *last_frame;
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

void plain_run(struct pairing *pairing, struct pair_run *run, int64_t last_offset)
{
	struct pair_workspace *workspace = run->workspace;
	struct nesting *nesting = &workspace->nesting;
	struct stack *stack = pairing->current;
	const struct tick_span *span = run->span;
	const struct raw_event *next = run->next;
	uint64_t last_ns = pairing->last_ns, limit;
	struct cursor at;

	if (last_offset < 0)
		return;
	limit = MIN((uint64_t)last_offset, span->short_length);
	stack_reserve(stack, 1);
	at = (struct cursor){ stack_top(stack), nesting->events + nesting->count,
			      stack->frames + stack->capacity - 1 };
	for (; next < run->end; next++) {
		struct raw_event event = read_event(next);
		uint64_t offset = tick_span_offset(span, event), sp = raw_event_address(event);
		uint64_t time_ns = tick_span_short_ns(span, offset);
		uint32_t code = raw_event_code(event);

		if (unlikely(offset > limit || time_ns < last_ns))
			break;
		if (code == raw_code(RAW_EXIT, 0)) {
			if (!leave(&at, time_ns, sp))
				break;
		} else if (code <= raw_code(RAW_ENTRY, RAW_VALUE_MASK)) {
			if (unlikely(sp >= at.top->sp || !in_window(pairing, sp)) ||
			    !push(&at, time_ns, sp, function_of(workspace, code), FRAME_CALL))
				break;
		} else if (code == raw_code(RAW_SCOPE_ENTRY, 0)) {
			if (unlikely(next + 1 == run->end || !in_window(pairing, sp)) ||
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
}
