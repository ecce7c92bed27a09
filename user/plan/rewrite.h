/*
 * Rewrites one part. A hook can stand only before an instruction that has moved to the plan's code.
 * Moved instructions form regions, each entered by a jump, its head, over its first bytes. Where
 * only a short jump fits, it goes by way of an island: a full jump in dead bytes nearby.
 */
#pragma once

#include "user/plan/builder.h"
#include "user/plan/code.h"
#include "user/plan/sites.h"

/* What becomes of one instruction. */
struct step {
	uint32_t copy; /* where it lies in the plan's code */
	uint32_t detour; /* the code that it leads to in place of an import, or 0 */
	uint32_t call_site; /* if the hook that ends the call before it is to have a switch */
	uint8_t head_bytes; /* 0 unless it starts a region */
	bool moved : 1;
	bool dropped : 1;
	bool leaves : 1; /* HOOK_EXIT comes before it */
	bool ends_call : 1; /* the same, on behalf of the call before it */
};

struct island {
	uint32_t address;
	uint32_t index; /* of the instruction that it leads to */
	bool is_head; /* it serves that instruction's head, not a branch to it */
};

struct mark_change {
	uint32_t address;
	uint8_t before;
};

/* Starts as zeroes, and serves for one part after another. */
struct rewrite {
	struct code *code;
	const struct part *part;
	struct body body;
	ARRAY(struct step) steps; /* one for each instruction */
	ARRAY(struct island) islands;
	ARRAY(struct mark_change) changes; /* for taking back an attempt */
	size_t entry; /* the instruction that the entry hooks stand before */
	uint32_t exit_site; /* the part's, if the hooks where it leaves are to have switches */
	struct sites *sites; /* where those are noted */
};

/* Takes the instructions before @limit. If that is not all, nothing may jump to one of them. */
void rewrite_begin(struct rewrite *rewrite, struct code *code, const struct part *part,
		   uint64_t limit);
void rewrite_free(struct rewrite *rewrite);

/* Begins and takes the entry, reading only the first bytes; or else changes nothing. */
bool rewrite_begin_with_entry(struct rewrite *rewrite, struct code *code, const struct part *part);

/* Makes room for hooks at the entry. Returns why it cannot, or NULL. */
const char *rewrite_take_entry(struct rewrite *rewrite);

/* After the entry: puts HOOK_EXIT on each way out that can take it. */
void rewrite_take_exits(struct rewrite *rewrite);

/* After the exits: puts HOOK_EXIT where the call at @index comes back, if there is room. */
void rewrite_take_return(struct rewrite *rewrite, size_t index);

/* Frees bytes for up to @count islands, within a short jump of another part's @address. */
void rewrite_make_room(struct rewrite *rewrite, uint64_t address, unsigned int count);

/* Moves just the instruction at @index, if nothing else has its bytes. */
void rewrite_move_alone(struct rewrite *rewrite, size_t index);

/* Writes it all. If the entry was taken, its head jumps to the byte at @offset in @hooks. */
void rewrite_finish(struct rewrite *rewrite, struct builder *builder, const struct snippet *hooks,
		    size_t offset);

static inline const struct instruction *rewrite_instruction(const struct rewrite *rewrite,
							    size_t index)
{
	return &rewrite->body.instructions.items[index].is;
}

/* Whether the instruction at @index is a call that will still be made. */
static inline bool rewrite_calls(const struct rewrite *rewrite, size_t index)
{
	return rewrite_instruction(rewrite, index)->flow == FLOW_CALL &&
	       !rewrite->steps.items[index].dropped;
}

/* The moved instruction that @branch must go straight to, since no head will do; or -1. */
ssize_t rewrite_lost_target(const struct rewrite *rewrite, const struct instruction *branch);

/* An island for the instruction at @index that a short jump ending at @from reaches, or NULL. */
const struct island *rewrite_find_island(const struct rewrite *rewrite, size_t index, bool is_head,
					 uint64_t from);
