/* Stacks, kept in a tree by their address ranges. */
#include "user/capture/stack.h"

#include <search.h>

#include "user/base/memory.h"
#include "user/base/message.h"

void stack_init(struct stack *stack, uint64_t low, uint64_t high)
{
	*stack = (struct stack){ .low = low, .high = high };
	stack_reserve(stack, 1);
	stack->frames[0] = (struct frame){ .sp = UINT64_MAX, .kind = FRAME_BARE };
	stack->frames[1].sp = 0;
}

void stack_free_frames(struct stack *stack)
{
	free(stack->frames);
}

void stack_reserve(struct stack *stack, size_t more)
{
	size_t wanted = stack->depth + 1 + more;

	if (wanted <= stack->capacity)
		return;
	stack->capacity = wanted < 8 ? 16 : 2 * wanted;
	stack->frames = must_realloc(stack->frames, stack->capacity, sizeof(*stack->frames));
}

static int compare_ranges(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return (a->low >= b->high) - (a->high <= b->low);
}

struct stack *stack_set_find(const struct stack_set *set, uint64_t low, uint64_t high)
{
	struct stack range = { .low = low, .high = high };
	struct stack **node = tfind(&range, &set->tree, compare_ranges);

	return node ? *node : NULL;
}

struct stack *stack_set_add(struct stack_set *set, uint64_t low, uint64_t high)
{
	struct stack *stack = must_calloc(1, sizeof(*stack));

	stack_init(stack, low, high);
	stack->id = ++set->last_id;
	if (!tsearch(stack, &set->tree, compare_ranges))
		die_of_no_memory();
	return stack;
}

static void destroy(void *stack)
{
	stack_free_frames(stack);
	free(stack);
}

void stack_set_remove(struct stack_set *set, struct stack *stack)
{
	tdelete(stack, &set->tree, compare_ranges);
	destroy(stack);
}

void stack_set_clear(struct stack_set *set)
{
	tdestroy(set->tree, destroy);
	set->tree = NULL;
}
