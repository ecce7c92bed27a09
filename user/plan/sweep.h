/* Finds every way into a module's code, and so which of its parts are functions. */
#pragma once

#include "user/plan/code.h"

/* Fills in the marks, and what the parts say that the sweep found. */
void sweep_code(struct code *code);

/* A way from one part into another that is not a call. */
struct edge {
	struct part *from;
	uint32_t to;
	enum {
		EDGE_JUMP,
		EDGE_BRANCH,
		EDGE_TABLE,
		EDGE_FALL
	} kind : 8;
	bool in_frame;
	bool frame_is_inferred;
	uint32_t long_jump; /* its address, if it is one */
};

typedef ARRAY(struct edge) edge_list;

/* Settles the parts' kinds. Their starts have the marks of calls and pointers. */
void sweep_classify(struct code *code, const edge_list *edges);

/* Treats the direct callers whose return addresses a function reads as if they read their own. */
void sweep_mark_callers(struct code *code);

/* Compilers write a cold part's unwind entry right after its function's. */
static inline bool unwind_follows(const struct part *first, const struct part *second)
{
	return second->unwind && first->unwind_next == second->unwind;
}
