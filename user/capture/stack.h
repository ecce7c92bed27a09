/* The open frames of one stack, and the set of stacks that a process has beside its threads'. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum frame_kind {
	FRAME_CALL, /* it has a return stub */
	FRAME_TAIL, /* it shares that of the frame below */
	FRAME_BARE, /* it has none, and may return unseen */
	FRAME_PYTHON, /* its call_site is from the address of the interpreter's frame */
	FRAME_GENERATOR, /* the same, for one that can be suspended */
	FRAME_SCOPE, /* -finstrument-functions */
	FRAME_DOUBTFUL_SCOPE, /* an inlined one that an exception may have left */
	FRAME_NAMED_SCOPE, /* one of weft.h's, in a function that reports itself */
};

struct frame {
	uint64_t sp; /* never above that of the frame below */
	uint32_t function;
	uint32_t kind;
	/* For scopes, as in their raw events. */
	uint32_t tag;
	uint32_t call_site;
};

struct pairing;

struct stack {
	struct frame *frames; /* frames[0] is none, and lies above every address */
	size_t depth;
	size_t capacity;
	uint64_t low;
	uint64_t high;
	uint32_t id; /* 0 for a thread's own */
	bool declared; /* else its bounds are only those of what has been seen on it */
	struct pairing *runner; /* the thread that shows its frames now */

	/* A stack in a local array lasts as long as the frame that holds it. */
	size_t host_depth;
	struct frame host;
};

struct stack_set {
	void *tree;
	uint32_t last_id;
	_Atomic bool has_gap; /* the trace says that frames of this process may be wrong */
};

void stack_init(struct stack *stack, uint64_t low, uint64_t high);
void stack_free_frames(struct stack *stack);

/* Makes room for @more frames. */
void stack_reserve(struct stack *stack, size_t more);

/* Returns any stack that overlaps the range, or NULL. */
struct stack *stack_set_find(const struct stack_set *set, uint64_t low, uint64_t high);

/* No stack of the set may overlap the range. */
struct stack *stack_set_add(struct stack_set *set, uint64_t low, uint64_t high);

void stack_set_remove(struct stack_set *set, struct stack *stack);
void stack_set_clear(struct stack_set *set);
