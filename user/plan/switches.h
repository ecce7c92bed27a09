/* Switches in trampolines, by which the recorder can take a function's hooks out of its way. */
#pragma once

#include "user/plan/rewrite.h"
#include "user/plan/sites.h"

/* Instructions of the module that one patch, at their start, leads to a switch instead of. */
struct detour {
	uint32_t start, end;
};

/* In a process, where the code of each one's plan starts at @code. */
typedef ARRAY(struct placed_detour {
	uint64_t code;
	struct detour detour;
}) detour_list;

/* A site has one for each of its hooks, in each plan. It lasts as long as the site. */
struct hook_switch {
	struct hook_switch *next;
	uint32_t plan; /* its builder's serial */
	uint32_t offset; /* in the plan's code */
	uint8_t size;
	uint8_t lever; /* the one byte to change, */
	uint8_t thrown; /* and what it becomes */
	uint8_t bytes[sizeof(((struct snippet *)0)->bytes)]; /* with the hooks that it guards */

	/* Once it is thrown, each serves for nothing, unless another patch lies in its bytes. */
	ARRAY(struct detour) detours;
};

/* Those of the plan that is being made, by their offsets. */
typedef ARRAY(struct placed_switch {
	uint32_t offset;
	struct hook_switch *hook;
}) switch_list;

/* Appends an idle switch to @hooks. Returns where it starts in them. */
size_t switch_begin(struct snippet *hooks);

/* The switch at @start guards the rest of @hooks, which will be @builder's next code. */
void switch_end(switch_list *switches, const struct builder *builder, const struct snippet *hooks,
		size_t start, struct site *site);

/* The same for the exit hook in @snippet. */
void switch_note_exit(const struct builder *builder, const struct snippet *snippet,
		      struct site *site);

/* Call right before rewrite_finish(). */
void switches_note_detours(const switch_list *switches, const struct builder *builder,
			   const struct rewrite *rewrite, const struct snippet *hooks);
