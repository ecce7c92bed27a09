/* Follows the rules by which Linux emulates, steps or refuses a probed instruction. */
#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>

#include "arch_remote.h"
#include "arch_uprobe.h"
#include "encoding.h"

/* Conditions beyond the 16 of b.cond. The lowest bit turns each into its opposite. */
enum {
	WORD_IS_ZERO = 16,
	REGISTER_IS_ZERO = 18,
	BIT_IS_ZERO = 32, /* plus twice its number */
};

enum uprobe_cost arch_uprobe_cost(const struct instruction *instruction, bool is_first)
{
	uint32_t word = instruction->encoding.word;
	bool is_hint = (word & 0xfffff01f) == (OP_NOP & 0xfffff01f);

	(void)is_first;
	/* The trap would fail the store each time round. */
	if (instruction->encoding.is_exclusive)
		return UPROBE_IMPOSSIBLE;
	if (is_register_transfer(word))
		return authenticates(word) ? UPROBE_IMPOSSIBLE : UPROBE_EMULATED;
	/* It does not know bc.cond. */
	if (instruction->operand == OPERAND_CODE)
		return is_condition_branch(word) && field(word, 4, 1) ? UPROBE_IMPOSSIBLE :
									UPROBE_EMULATED;
	if (is_adr(word) || is_adrp(word))
		return UPROBE_EMULATED;
	/* Of the system instructions it takes only some hints, and no literal or exclusive load. */
	if (is_hint)
		return instruction->flow != FLOW_NEXT ? UPROBE_STEPPED : UPROBE_IMPOSSIBLE;
	return field(word, 26, 3) == 5 || instruction->flow == FLOW_TRAP || is_literal_load(word) ||
			       (word & 0x3f000000) == 0x08000000 ||
			       (word & 0x3b200c00) == 0x19000400 ?
		       UPROBE_IMPOSSIBLE :
		       UPROBE_STEPPED;
}

bool arch_uprobe_may_pass(const struct instruction *instruction, bool may_fault,
			  int32_t *pushed_bytes)
{
	uint32_t word = instruction->encoding.word;
	struct effects effects = effects_of(word);
	bool on_stack = effects.accesses && effects.base == SP;

	/* A uretprobe must come before the return address is signed or copied. */
	if (instruction->flow >= FLOW_CALL || instruction->encoding.tied || signs_return(word) ||
	    (effects.reads & BIT(LR) && !on_stack) || (!may_fault && arch_may_fault(instruction)))
		return false;
	if (!(effects.writes & BIT(SP)))
		return true;
	if (effects.sum != SP || effects.base != SP)
		return false;
	*pushed_bytes -= effects.step;
	return true;
}

/* A store may be to a large one. */
bool arch_keeps_result(const struct instruction *instruction)
{
	struct effects effects = effects_of(instruction->encoding.word);

	return !(effects.writes & ARGUMENT_REGISTERS) && !arch_may_fault(instruction) &&
	       (!effects.accesses || effects.loads);
}

bool arch_enters_kernel(const struct instruction *instruction)
{
	return (instruction->encoding.word & 0xffe00000) == 0xd4000000;
}

bool arch_may_switch_stacks(const struct instruction *instruction)
{
	struct effects effects = effects_of(instruction->encoding.word);

	return effects.sum == SP && effects.base != SP && effects.base != FP;
}

bool arch_is_switch(const struct instruction *jump)
{
	return jump->dispatches;
}

uint8_t arch_condition(const struct instruction *jump)
{
	uint32_t word = jump->encoding.word;
	unsigned int bit = field(word, 31, 1) << 5 | field(word, 19, 5);

	if (jump->flow != FLOW_BRANCH)
		return ARCH_ALWAYS;
	if (is_condition_branch(word))
		return field(word, 0, 4);
	if (is_bit_branch(word))
		return BIT_IS_ZERO + 2 * bit + field(word, 24, 1);
	return (word >> 31 ? REGISTER_IS_ZERO : WORD_IS_ZERO) + field(word, 24, 1);
}

bool arch_tests_register(const struct instruction *jump)
{
	return is_zero_branch(jump->encoding.word) || is_bit_branch(jump->encoding.word);
}

static bool flags_say(uint8_t condition, uint16_t cpu_flags)
{
	bool negative = cpu_flags & 8, zero = cpu_flags & 4, carry = cpu_flags & 2;
	bool overflow = cpu_flags & 1, at_least = negative == overflow;
	const bool tests[] = { zero,	       carry,	 negative,	    overflow,
			       carry && !zero, at_least, at_least && !zero, true };

	return tests[condition >> 1];
}

bool arch_condition_holds(uint8_t condition, const struct uprobe_hit *hit)
{
	bool holds;

	if (condition == ARCH_ALWAYS)
		return true;
	if (condition >= BIT_IS_ZERO)
		holds = !((uint64_t)hit->jump_distance >> (condition - BIT_IS_ZERO) / 2 & 1);
	else if (condition >= REGISTER_IS_ZERO)
		holds = !hit->jump_distance;
	else if (condition >= WORD_IS_ZERO)
		holds = !(uint32_t)hit->jump_distance;
	else
		holds = flags_say(condition, hit->record.cpu_flags);
	return holds != (condition & 1);
}

/* Register 31 is zero here, as is that of JUMP_NO_REGISTER. */
struct uprobe_jump arch_jump_operand(const struct instruction *jump)
{
	bool is_tested = arch_tests_register(jump);

	return (struct uprobe_jump){
		.base = (is_tested ? rd_of : rn_of)(jump->encoding.word),
		.index = JUMP_NO_REGISTER,
		.is_tested = is_tested,
	};
}

bool arch_call_was_interrupted(pid_t tid)
{
	struct user_regs_struct is;

	return register_set_read(tid, NT_PRSTATUS, &is, sizeof(is)) && (long)is.regs[0] == -EINTR;
}

/*
 * A handler that runs now does so before the call. So the mask that the call itself has set goes,
 * and a signal that only the call admits still fails it.
 */
void arch_restart_call(pid_t tid)
{
	struct arch_thread thread;
	uint64_t mask;

	if (!arch_thread_read(tid, &thread) || thread.stage != CALL_BEHIND ||
	    !arch_thread_prepare_replay(&thread))
		return;
	if (!ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask))
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
	arch_thread_write(tid, &thread);
}
