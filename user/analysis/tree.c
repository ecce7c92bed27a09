/* Builds the call tree. Nodes are small, since real programs have millions of paths. */
#include "user/analysis/tree.h"

#include <string.h>
#include <sys/param.h>

#include "format/likely.h"
#include "user/analysis/slices.h"
#include "user/base/message.h"

#define FIRST_SLOT_BITS 12

/* A table of up to so many bits has eight slots for each node. */
#define SPARSE_SLOT_BITS 20
#define SPARE_SLOT_BITS 3

/* Slices share so many; a larger tree is built in one piece, to keep memory down. */
#define SLICED_NODES (1u << 20)

struct growing {
	struct tree *tree;
	const struct function_name *names;
};

/*
 * Nodes that were made one after the other are reached so too. So the first place to look lies
 * near the parent's, which keeps a large tree in the cache; the later ones lie anywhere.
 */
static inline uint32_t *find_slot(const struct tree *tree, uint32_t parent, uint32_t function)
{
	const uint64_t mix = UINT64_C(0x9e3779b97f4a7c15), key = (uint64_t)function << 32 | parent;
	const size_t mask = ((size_t)1 << tree->slot_bits) - 1;
	size_t at = (((size_t)parent << SPARE_SLOT_BITS) + (function * mix >> 56)) & mask;

	for (;; at = (at + (key * mix >> 32 | 1)) & mask) {
		const struct tree_node *node = &tree->nodes[tree->slots[at]];

		if (likely(node->parent == parent && node->function == function) ||
		    !tree->slots[at])
			return &tree->slots[at];
	}
}

/* Sparse while it is small, since each collision is a mispredicted branch. */
static void resize(struct tree *tree, unsigned slot_bits)
{
	if (slot_bits > 32)
		die("the call tree has too many paths; narrow it with -D, -F or -t");
	free(tree->slots);
	tree->slot_bits = slot_bits;
	tree->slots = must_calloc_dense((size_t)1 << slot_bits, sizeof(*tree->slots));
	tree->capacity = 1u << (slot_bits - (slot_bits <= SPARSE_SLOT_BITS ? SPARE_SLOT_BITS : 1));
	tree->nodes = must_realloc(tree->nodes, tree->capacity, sizeof(*tree->nodes));
	if (tree->spreads)
		tree->spreads = must_realloc(tree->spreads, tree->capacity, sizeof(*tree->spreads));
	for (uint32_t i = 1; i < tree->count; i++)
		*find_slot(tree, tree->nodes[i].parent, tree->nodes[i].function) = i;
}

static void plant(struct tree *tree, bool spreads)
{
	*tree = (struct tree){ .count = 1 };
	if (spreads)
		tree->spreads = must_calloc(1, sizeof(*tree->spreads));
	resize(tree, FIRST_SLOT_BITS);
	tree->nodes[TREE_ROOT] = (struct tree_node){ .function = UINT32_MAX, .calls = 1 };
}

static uint32_t add_node(struct tree *tree, uint32_t *slot, uint32_t parent, uint32_t function)
{
	if (tree->count == tree->capacity) {
		resize(tree, tree->slot_bits + (tree->slot_bits < SPARSE_SLOT_BITS ? 2 : 1));
		slot = find_slot(tree, parent, function);
	}
	*slot = tree->count;
	tree->nodes[tree->count] = (struct tree_node){ parent, function, .first_ns = UINT64_MAX };
	if (tree->spreads)
		tree->spreads[tree->count] = (struct spreads){ 0 };
	return tree->count++;
}

static inline uint32_t reach(struct tree *tree, uint32_t parent, uint32_t function,
			     uint64_t time_ns)
{
	uint32_t *slot = find_slot(tree, parent, function), node = *slot;

	if (unlikely(!node))
		node = add_node(tree, slot, parent, function);
	if (unlikely(time_ns < tree->nodes[node].first_ns))
		tree->nodes[node].first_ns = time_ns;
	return node;
}

static inline void on_push(void *context, struct frame *frame)
{
	const struct growing *growing = context;

	frame->note = reach(growing->tree, frame[-1].note, growing->names[frame->function].first,
			    frame->start_ns);
	growing->tree->nodes[frame->note].calls += frame->kind == EVENT_ENTRY;
}

static inline void on_pop(void *context, const struct frame *frame, const struct event *event,
			  const struct call *stretch, const struct call *call)
{
	struct tree *tree = ((const struct growing *)context)->tree;

	tree->nodes[frame->note].total_ns += stretch->total_ns;
	if (unlikely(tree->spreads != NULL) && event->kind != EVENT_SUSPEND)
		spreads_add(&tree->spreads[frame->note], call);
}

static int by_first_call(const void *a, const void *b, void *context)
{
	const struct tree_node *nodes = context;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	if (nodes[left].first_ns != nodes[right].first_ns)
		return nodes[left].first_ns < nodes[right].first_ns ? -1 : 1;
	return left < right ? -1 : 1;
}

/* Trades the hash table for links between the nodes. */
static void complete(struct tree *tree)
{
	uint32_t *order = tree->slots;
	bool sorted = true;

	for (uint32_t i = 1; i < tree->count; i++) {
		order[i] = i;
		sorted &= tree->nodes[i - 1].first_ns <= tree->nodes[i].first_ns;
		if (tree->nodes[i].parent == TREE_ROOT)
			tree->nodes[TREE_ROOT].total_ns += tree->nodes[i].total_ns;
	}
	order = must_realloc(order, tree->count, sizeof(*order));
	tree->slots = NULL;
	if (!sorted)
		qsort_r(order + 1, tree->count - 1, sizeof(*order), by_first_call, tree->nodes);
	tree->first_child = must_calloc(tree->count, sizeof(*tree->first_child));
	tree->next_sibling = must_calloc(tree->count, sizeof(*tree->next_sibling));
	for (uint32_t i = tree->count - 1; i > 0; i--) {
		uint32_t parent = tree->nodes[order[i]].parent;

		tree->next_sibling[order[i]] = tree->first_child[parent];
		tree->first_child[parent] = order[i];
	}
	free(order);
}

static void grow(void *part, struct session *session, const struct analysis_options *options)
{
	struct tree *tree = part;
	struct growing growing = { tree, session->names };
	struct call_walk walk;
	struct call_run run;

	plant(tree, options->spreads);
	analysis_begin(&walk, session, options, false);
	while (call_walk_next(&walk, &run)) {
		if (options->by_task)
			tree_enter_task(tree, run.stack);
		call_walk_visit(&walk, &run, (struct call_visitor){ on_push, on_pop, NULL },
				&growing);
	}
	analysis_end(&walk, NULL, NULL);
}

static bool is_too_large(const void *part, size_t count)
{
	return ((const struct tree *)part)->count > SLICED_NODES / count;
}

/* Adds the sums of @node to its like under @parent in @tree, and returns that. */
static uint32_t graft(struct tree *tree, uint32_t parent, const struct tree_node *node)
{
	uint32_t like = reach(tree, parent, node->function, node->first_ns);

	tree->nodes[like].calls += node->calls;
	tree->nodes[like].total_ns += node->total_ns;
	return like;
}

static void add_tree(void *whole, const void *part, const struct session *session)
{
	const struct tree *tree = part;
	uint32_t *image = must_calloc(tree->count, sizeof(*image));

	(void)session;
	for (uint32_t i = 1; i < tree->count; i++)
		image[i] = graft(whole, image[tree->nodes[i].parent], &tree->nodes[i]);
	free(image);
}

static void destroy(void *part)
{
	tree_free(part);
}

void tree_build(struct tree *tree, struct session *session, const struct analysis_options *options)
{
	static const struct slicing slicing = { sizeof(*tree), grow, is_too_large, add_tree,
						destroy };

	sum_in_slices(tree, session, options, &slicing);
	if (options->allocations)
		allocations_by_path(tree, session, options);
	if (options->hooks)
		tree->hooks = overhead_count_by_path(tree, session, options);
	complete(tree);
}

static void merge_spread(struct spread *into, const struct spread *from)
{
	if (from->count && (!into->count || from->min_ns < into->min_ns)) {
		into->min_ns = from->min_ns;
		into->min_at_ns = from->min_at_ns;
	}
	if (from->count && (!into->count || from->max_ns > into->max_ns)) {
		into->max_ns = from->max_ns;
		into->max_at_ns = from->max_at_ns;
	}
	into->count += from->count;
	into->sum_ns += from->sum_ns;
	into->squares += from->squares;
}

uint32_t *tree_focus(struct tree *focus, const struct tree *tree, uint32_t function)
{
	uint32_t *image = must_calloc(tree->count, sizeof(*image));
	ARRAY(uint32_t) starts = { 0 };

	plant(focus, tree->spreads);
	for (uint32_t i = 1; i < tree->count; i++) {
		const struct tree_node *node = &tree->nodes[i];

		if (!image[node->parent] && node->function != function)
			continue;
		if (!image[node->parent])
			array_push(&starts, i);
		image[i] = graft(focus, image[node->parent], node);
		if (tree->spreads) {
			merge_spread(&focus->spreads[image[i]].total, &tree->spreads[i].total);
			merge_spread(&focus->spreads[image[i]].self, &tree->spreads[i].self);
		}
	}
	if (tree->allocations)
		focus->allocations = must_calloc(focus->count, sizeof(*focus->allocations));
	for (uint32_t i = 1; tree->allocations && i < tree->count; i++)
		if (image[i])
			allocations_add(&focus->allocations[image[i]], &tree->allocations[i]);
	free(image);
	complete(focus);
	if (starts.count)
		qsort_r(starts.items, starts.count, sizeof(*starts.items), by_first_call,
			tree->nodes);
	array_push(&starts, TREE_ROOT);
	return starts.items;
}

void tree_begin(struct tree *tree)
{
	plant(tree, false);
}

uint32_t tree_reach(struct tree *tree, uint32_t parent, uint32_t function, uint64_t time_ns)
{
	return reach(tree, parent, function, time_ns);
}

uint32_t tree_find(const struct tree *tree, uint32_t parent, uint32_t function)
{
	return *find_slot(tree, parent, function);
}

void tree_end(struct tree *tree)
{
	complete(tree);
}

uint32_t tree_next(const struct tree *tree, uint32_t node, size_t *depth)
{
	if (tree->first_child[node]) {
		++*depth;
		return tree->first_child[node];
	}
	for (; node != TREE_ROOT && !tree->next_sibling[node]; --*depth)
		node = tree->nodes[node].parent;
	return tree->next_sibling[node];
}

uint64_t tree_self_ns(const struct tree *tree, uint32_t node)
{
	uint64_t self_ns = tree->nodes[node].total_ns;

	for (uint32_t child = tree->first_child[node]; child; child = tree->next_sibling[child])
		self_ns -= tree->nodes[child].total_ns;
	return self_ns;
}

void tree_free(struct tree *tree)
{
	free(tree->slots);
	free(tree->nodes);
	free(tree->spreads);
	free(tree->allocations);
	free(tree->hooks);
	free(tree->first_child);
	free(tree->next_sibling);
}
