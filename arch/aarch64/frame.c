/*
 * Follows a function's stack frame, to see whether it looks at return addresses. LLVM before 15
 * leaves prologues and epilogues out of its unwind tables, so those are believed only where the
 * instructions before tell nothing.
 */
#include "encoding.h"

#define SLOT_BYTES 8
#define LONGEST_EXCLUSIVE_WORDS 32
#define DEPTH_LOST INT32_MIN

static bool is_frameless_target(const struct frame_memory *memory, uint64_t address)
{
	for (size_t at = 0; at < FRAMELESS_TARGETS; at++)
		if (memory->frameless_targets[at] == address)
			return true;
	return false;
}

/* It takes the place of one that has been passed. */
static void add_frameless_target(struct frame_memory *memory, const struct instruction *branch)
{
	for (size_t at = 0; at < FRAMELESS_TARGETS; at++) {
		uint32_t *target = &memory->frameless_targets[at];

		if (*target <= branch->address || *target == branch->target) {
			*target = (uint32_t)branch->target;
			return;
		}
	}
}

/* Control may come here from elsewhere, even after a call, which need not return. */
static void find_depth(struct frame_memory *memory, uint64_t address,
		       const struct frame_rule *table)
{
	if (table && table->base == FP)
		memory->record_depth = table->offset;
	if (is_frameless_target(memory, address))
		memory->depth = 0;
	else if (table && table->base == SP)
		memory->depth = table->offset;
	else if (memory->last_flow != FLOW_CALL)
		memory->depth = table && !memory->body_depth ? DEPTH_LOST : memory->body_depth;
}

/* An address takes an adrp for its page, and then an add or a load. */
static void complete(const struct frame_memory *memory, struct instruction *instruction)
{
	uint32_t word = instruction->encoding.word;

	if ((is_add_immediate(word) || is_ldr(word)) && memory->has_page & BIT(rn_of(word))) {
		instruction->operand = is_ldr(word) ? OPERAND_MEMORY : OPERAND_ADDRESS;
		instruction->target = ((uint64_t)memory->pages[rn_of(word)] << PAGE_SHIFT_OF_ADRP) +
				      low_bits_of(word);
	}
	instruction->dispatches = instruction->flow == FLOW_JUMP && is_register_transfer(word) &&
				  memory->sums & BIT(rn_of(word));
	/* Whatever goes to where the return address is signed has left the function. */
	instruction->recurses = memory->signs_at_start && instruction->target == memory->start;
}

static void follow_exclusive(struct frame_memory *memory, struct instruction *instruction)
{
	uint32_t word = instruction->encoding.word;

	if (instruction->flow == FLOW_CALL || instruction->flow >= FLOW_JUMP)
		memory->exclusive_words = 0;
	instruction->encoding.is_exclusive = memory->exclusive_words;
	if (is_exclusive_access(word))
		memory->exclusive_words = field(word, 22, 1) ? LONGEST_EXCLUSIVE_WORDS : 0;
	else if (memory->exclusive_words)
		memory->exclusive_words--;
}

void arch_walk_to(struct frame_walk *walk, struct instruction *instruction,
		  const struct frame_rule *table)
{
	struct frame_memory *memory = &walk->memory;

	if (!memory->start) {
		memory->start = instruction->address;
		memory->signs_at_start = signs_return(instruction->encoding.word);
		memory->last_flow = FLOW_JUMP;
	}
	if (memory->last_flow >= FLOW_JUMP) {
		memory->returns = memory->returns_at_branch & ~BIT(LR);
		memory->has_saved_return = true;
		memory->has_page = memory->sums = 0;
	}
	if (memory->last_flow >= FLOW_JUMP || memory->last_flow == FLOW_CALL ||
	    memory->depth == DEPTH_LOST)
		find_depth(memory, instruction->address, table);
	if (!memory->depth && memory->last_flow != FLOW_CALL) {
		memory->returns |= BIT(LR);
		memory->has_saved_return = false;
	}
	walk->rule = memory->depth == DEPTH_LOST ?
			     (struct frame_rule){ .base = FRAME_BASE_COMPUTED } :
			     (struct frame_rule){ .base = SP, .offset = memory->depth };
	complete(memory, instruction);
	follow_exclusive(memory, instruction);
}

static void note_read(struct frame_walk *walk)
{
	walk->reads_return_address = true;
	walk->reads_only_for_first_call = false;
}

/* The depth of what an instruction accesses in its own frame, or 0. */
static int32_t depth_accessed(const struct frame_memory *memory, const struct effects *effects)
{
	if (effects->accesses && effects->base == SP && memory->depth != DEPTH_LOST)
		return memory->depth - effects->offset;
	if (effects->accesses && effects->base == FP && memory->record_depth && memory->depth)
		return memory->record_depth - effects->offset;
	return 0;
}

/* Whether it is the prologue's store of x30, on the stack or on the shadow call stack. */
static bool saves_return(struct frame_memory *memory, const struct effects *effects)
{
	bool is_second = effects->moved[1] == LR;

	if (!effects->accesses || effects->loads || (effects->moved[0] != LR && !is_second))
		return false;
	if (effects->base != SP || memory->has_saved_return)
		return effects->base == PLATFORM_REGISTER;
	memory->has_saved_return = true;
	if (memory->depth != DEPTH_LOST)
		memory->return_depth = depth_accessed(memory, effects) - SLOT_BYTES * is_second;
	return true;
}

static void hand_on_return(struct frame_walk *walk, const struct instruction *instruction)
{
	struct frame_memory *memory = &walk->memory;
	bool is_first = instruction->flow == FLOW_CALL && !memory->has_called;

	if (memory->returns & SCRATCH_REGISTERS & ~BIT(LR)) {
		bool only_here = is_first && !walk->reads_return_address;

		note_read(walk);
		walk->reads_only_for_first_call = only_here;
	}
	memory->has_called |= is_first;
}

/* Copying the return address is not yet looking at it. */
static void follow_return(struct frame_walk *walk, const struct instruction *instruction,
			  const struct effects *effects)
{
	struct frame_memory *memory = &walk->memory;
	uint32_t word = instruction->encoding.word, read = effects->reads & memory->returns;
	uint32_t filled = word == OP_XPACLRI ? BIT(LR) : 0;
	int32_t depth = effects->loads ? depth_accessed(memory, effects) : 0;

	if (read && is_move(word))
		filled = BIT(rd_of(word));
	else if (read && !(read == BIT(LR) &&
			   (instruction->flow >= FLOW_JUMP || saves_return(memory, effects))))
		note_read(walk);
	for (int i = 0; i < 2 && depth && memory->return_depth; i++)
		if (effects->moved[i] != NO_REGISTER &&
		    depth - SLOT_BYTES * i == memory->return_depth)
			filled |= BIT(effects->moved[i]);
	if (instruction->flow == FLOW_CALL || instruction->flow >= FLOW_JUMP)
		hand_on_return(walk, instruction);
	memory->returns = (memory->returns & ~effects->writes) | filled;
}

/* How many frames up the frame pointer in @reg belongs, or -1 if it holds none. */
static int frames_up(const struct frame_memory *memory, uint8_t reg)
{
	if (reg == FP && memory->record_depth && memory->depth)
		return 0;
	return reg != NO_REGISTER && memory->frame_pointers & BIT(reg) ? memory->frames_up[reg] :
									 -1;
}

static void hold_frame_pointer(struct frame_memory *memory, uint8_t reg, int depth)
{
	if (reg == FP || reg == SP || reg == NO_REGISTER || depth < 0)
		return;
	memory->frame_pointers |= BIT(reg);
	memory->frames_up[reg] = depth;
}

/* A frame record is the caller's frame pointer, and then the return address. */
static void read_record(struct frame_walk *walk, const struct effects *effects, int depth)
{
	for (int i = 0; i < 2; i++) {
		int32_t offset = effects->offset + SLOT_BYTES * i;

		if (effects->moved[i] == NO_REGISTER)
			continue;
		if (offset == 0) {
			walk->memory.follows_chain |= effects->base != FP;
			hold_frame_pointer(&walk->memory, effects->moved[i], depth + 1);
		} else if (offset == SLOT_BYTES && depth > walk->callers_read) {
			walk->callers_read = depth;
		} else if (offset == SLOT_BYTES && !depth && effects->base != FP) {
			note_read(walk);
		}
	}
}

static void follow_chain(struct frame_walk *walk, const struct instruction *instruction,
			 const struct effects *effects)
{
	struct frame_memory *memory = &walk->memory;
	uint32_t word = instruction->encoding.word;
	int source = frames_up(memory, is_move(word) ? rm_of(word) : effects->base);
	int32_t depth = depth_accessed(memory, effects);

	if (memory->follows_chain && instruction_jumps(instruction) &&
	    instruction->operand == OPERAND_CODE && instruction->target < instruction->address &&
	    (walk->reads_return_address || walk->callers_read))
		walk->callers_read = UINT8_MAX;
	/* Unoptimised code keeps the pointer in its frame. */
	if (depth && !effects->loads && frames_up(memory, effects->moved[0]) == 0 &&
	    effects->moved[1] != LR)
		memory->frame_variable = depth;

	memory->frame_pointers &= ~effects->writes;
	/* What follows a jump forward is often the body of a loop that it enters. */
	if (!instruction_falls_through(instruction) && instruction->target < instruction->address)
		memory->frame_pointers = 0;
	if (is_move(word))
		hold_frame_pointer(memory, rd_of(word), source);
	else if (effects->loads && depth && depth == memory->frame_variable)
		hold_frame_pointer(memory, effects->moved[0], 0);
	else if (effects->loads && source >= 0)
		read_record(walk, effects, source);
}

static void follow_depth(struct frame_memory *memory, const struct instruction *instruction,
			 const struct effects *effects)
{
	bool is_known = memory->depth != DEPTH_LOST;

	if (instruction->flow >= FLOW_CALL && instruction->flow <= FLOW_JUMP && memory->depth)
		memory->body_depth = memory->depth;
	else if (instruction_jumps(instruction) && instruction->operand == OPERAND_CODE)
		add_frameless_target(memory, instruction);

	if (effects->sum == FP && effects->base == SP && is_known &&
	    memory->depth - effects->step == memory->return_depth + SLOT_BYTES)
		memory->record_depth = memory->depth - effects->step;
	if (!(effects->writes & BIT(SP)))
		return;
	if (effects->sum == SP && effects->base == SP && is_known)
		memory->depth -= effects->step;
	else if (effects->sum == SP && effects->base == FP && memory->record_depth)
		memory->depth = memory->record_depth - effects->step;
	else
		memory->depth = DEPTH_LOST;
}

static void follow_addresses(struct frame_memory *memory, const struct instruction *instruction,
			     const struct effects *effects)
{
	uint32_t word = instruction->encoding.word;

	memory->has_page &= ~effects->writes;
	memory->sums &= ~effects->writes;
	if (is_adrp(word)) {
		memory->has_page |= effects->writes;
		memory->pages[rd_of(word)] =
			page_of_adrp(word, instruction->address) >> PAGE_SHIFT_OF_ADRP;
	} else if (word >> 24 == 0x8b) {
		memory->sums |= effects->writes;
	}
}

void arch_walk_frame(struct frame_walk *walk, const struct instruction *instruction)
{
	struct frame_memory *memory = &walk->memory;
	struct effects effects = effects_of(instruction->encoding.word);

	if (instruction->flow == FLOW_CALL)
		effects.writes = SCRATCH_REGISTERS;
	follow_return(walk, instruction, &effects);
	follow_chain(walk, instruction, &effects);
	follow_depth(memory, instruction, &effects);
	follow_addresses(memory, instruction, &effects);
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_BRANCH)
		memory->returns_at_branch = memory->returns;
	memory->last_flow = instruction->flow;
}
