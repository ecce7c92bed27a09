/* Turns a row of an unwind table into steps once, and runs those for each sample. */
#include "user/symbols/frame_program.h"

#include <dwarf.h>
#include <string.h>

#define OPERAND_LIMIT 16
#define WORD_BYTES 8

/* Each of these ends an expression, and takes its result. */
enum {
	STEP_SET_FRAME = 0x100, /* the canonical frame address */
	STEP_SET, /* the caller's register */
	STEP_LOAD, /* where that is saved */
};

typedef ARRAY(struct frame_step) step_list;

struct machine {
	const struct stack_copy *stack;
	const struct frame_registers *callee;
	struct frame_registers caller;
	uint64_t frame;
	uint64_t operands[OPERAND_LIMIT];
	unsigned int depth;
	bool failed; /* in this expression */
};

void stack_copy_add(struct stack_copy *stack, uint64_t address, const void *bytes, size_t size)
{
	struct stack_piece *last;

	if (!size)
		return;
	array_reserve(&stack->pieces, stack->pieces.count + 1);
	last = stack->pieces.items + stack->pieces.count - 1;
	if (stack->pieces.count && last->address + last->size == address)
		last->size += size;
	else
		stack->pieces.items[stack->pieces.count++] =
			(struct stack_piece){ address, size, stack->bytes.count };
	array_append(&stack->bytes, bytes, size);
}

void stack_copy_free(struct stack_copy *stack)
{
	array_free(&stack->pieces);
	array_free(&stack->bytes);
}

static bool read_word(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	array_for_each(piece, &stack->pieces) {
		uint64_t into = address - piece->address;

		if (into < piece->size && piece->size - into >= sizeof(*word)) {
			memcpy(word, stack->bytes.items + piece->offset + into, sizeof(*word));
			return true;
		}
	}
	return false;
}

/* Many operations are one with different operands. */
static struct frame_step step_for(const Dwarf_Op *op)
{
	int64_t number = (int64_t)op->number;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return (struct frame_step){ DW_OP_consts, 0, op->atom - DW_OP_lit0 };
	case DW_OP_const1u ... DW_OP_consts:
		return (struct frame_step){ DW_OP_consts, 0, number };
	case DW_OP_breg0 ... DW_OP_breg31:
		return (struct frame_step){ DW_OP_bregx, op->atom - DW_OP_breg0, number };
	case DW_OP_bregx:
	case DW_OP_regx:
		return (struct frame_step){ DW_OP_bregx, (uint16_t)number, (int64_t)op->number2 };
	default:
		return (struct frame_step){ op->atom, 0, number };
	}
}

static void add_expression(step_list *steps, const Dwarf_Op *ops, size_t count, uint16_t last,
			   uint16_t target)
{
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (op->atom == DW_OP_stack_value || op->atom == DW_OP_regx)
			last = STEP_SET;
		if (op->atom != DW_OP_stack_value)
			array_push(steps, step_for(op));
	}
	array_push(steps, (struct frame_step){ last, target, 0 });
}

static void set_steps(struct frame_program *program, const struct frame_step *steps, size_t count)
{
	program->steps = memcpy(must_calloc(count, sizeof(*steps)), steps, count * sizeof(*steps));
	program->step_count = (uint32_t)count;
}

/* libdw calls some preserved registers undefined, so that is believed of the return address alone.
 */
bool frame_program_from_table(struct frame_program *program, Dwarf_CFI *table, uint64_t address)
{
	step_list steps = { 0 };
	Dwarf_Op room[3], *ops;
	Dwarf_Frame *frame;
	size_t count;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return false;
	dwarf_frame_info(frame, NULL, NULL, &program->is_signal_frame);
	program->switches_stack = program->is_signal_frame;
	if (dwarf_frame_cfa(frame, &ops, &count))
		count = 0;
	add_expression(&steps, ops, count, STEP_SET_FRAME, 0);
	for (uint16_t number = 0; number < ARCH_SAMPLE_REGISTERS; number++) {
		if (dwarf_frame_register(frame, number, room, &ops, &count))
			add_expression(&steps, room, 0, STEP_SET, number);
		else if (count)
			add_expression(&steps, ops, count, STEP_LOAD, number);
		else if (ops && number == ARCH_SAMPLE_RETURN)
			program->is_root = true;
	}
	set_steps(program, steps.items, steps.count);
	array_free(&steps);
	free(frame);
	return true;
}

void frame_program_of_size(struct frame_program *program, int64_t bytes, int64_t return_offset)
{
	const struct frame_step steps[] = {
		{ DW_OP_bregx, ARCH_SAMPLE_SP, bytes + ARCH_CALL_PUSH_BYTES },
		{ STEP_SET_FRAME, 0, 0 },
		{ DW_OP_bregx, ARCH_SAMPLE_SP, return_offset },
		{ STEP_LOAD, ARCH_SAMPLE_RETURN, 0 },
	};

	set_steps(program, steps, bytes + ARCH_CALL_PUSH_BYTES ? COUNT_OF(steps) : 2);
}

void frame_program_of_signal(struct frame_program *program)
{
	struct frame_step steps[2 * ARCH_SAMPLE_REGISTERS], *next = steps;

	for (uint16_t number = 0; number < ARCH_SAMPLE_REGISTERS; number++) {
		*next++ = (struct frame_step){ DW_OP_bregx, ARCH_SAMPLE_SP,
					       ARCH_SIGNAL_REGISTERS_AT + number * WORD_BYTES };
		*next++ = (struct frame_step){ STEP_LOAD, number, 0 };
	}
	set_steps(program, steps, COUNT_OF(steps));
	program->is_signal_frame = program->switches_stack = program->sets_pc = true;
}

void frame_program_by_frame_pointer(struct frame_program *program)
{
	static const struct frame_step steps[] = {
		{ DW_OP_bregx, ARCH_SAMPLE_FP, WORD_BYTES + WORD_BYTES },
		{ STEP_SET_FRAME, 0, 0 },
		{ DW_OP_bregx, ARCH_SAMPLE_FP, WORD_BYTES },
		{ STEP_LOAD, ARCH_SAMPLE_RETURN, 0 },
		{ DW_OP_bregx, ARCH_SAMPLE_FP, 0 },
		{ STEP_LOAD, ARCH_SAMPLE_FP, 0 },
	};

	set_steps(program, steps, COUNT_OF(steps));
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < OPERAND_LIMIT)
		machine->operands[machine->depth++] = value;
	else
		machine->failed = true;
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= !machine->depth;
	return machine->depth ? machine->operands[--machine->depth] : 0;
}

/* Those that compilers, linkers and hand-written tables use. */
static uint64_t combine(struct machine *machine, uint16_t operation)
{
	uint64_t right = pop(machine), left = pop(machine);

	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		machine->failed = true;
		return 0;
	}
}

static void set_register(struct machine *machine, const struct frame_step *step)
{
	uint64_t value = pop(machine), bit = UINT64_C(1) << step->target;

	if (step->operation == STEP_LOAD && !read_word(machine->stack, value, &value)) {
		/* An epilogue has popped it, which tables do not trouble to say. */
		if (value < machine->callee->values[ARCH_SAMPLE_SP] &&
		    step->target != ARCH_SAMPLE_RETURN)
			return;
		machine->failed = true;
	}
	machine->caller.values[step->target] = value;
	machine->caller.unknown = (machine->caller.unknown & ~bit) | (machine->failed ? bit : 0);
}

static void compute(struct machine *machine, const struct frame_step *step)
{
	uint64_t value = (uint64_t)step->number;

	if (step->operation == DW_OP_bregx) {
		if (step->target >= ARCH_SAMPLE_REGISTERS ||
		    machine->callee->unknown >> step->target & 1)
			machine->failed = true;
		else
			value += machine->callee->values[step->target];
	} else if (step->operation == DW_OP_call_frame_cfa) {
		value = machine->frame;
	} else if (step->operation == DW_OP_plus_uconst) {
		value += pop(machine);
	} else if (step->operation == DW_OP_deref) {
		machine->failed |= !read_word(machine->stack, pop(machine), &value);
	} else if (step->operation == DW_OP_drop) {
		pop(machine);
		return;
	} else if (step->operation != DW_OP_consts) {
		value = combine(machine, step->operation);
	}
	push(machine, value);
}

bool frame_program_run(const struct frame_program *program, const struct stack_copy *stack,
		       struct frame_registers *registers)
{
	struct machine machine = { stack, registers, .caller = *registers };
	uint64_t *values = machine.caller.values;

	for (uint32_t at = 0; at < program->step_count; at++) {
		const struct frame_step *step = &program->steps[at];

		if (step->operation < STEP_SET_FRAME) {
			compute(&machine, step);
			continue;
		}
		if (step->operation == STEP_SET_FRAME) {
			values[ARCH_SAMPLE_SP] = machine.frame = pop(&machine);
			if (machine.failed)
				return false;
		} else {
			set_register(&machine, step);
		}
		machine.depth = 0;
		machine.failed = false;
	}
	if (!program->step_count || machine.caller.unknown >> ARCH_SAMPLE_RETURN & 1)
		return false;
	if (!program->sets_pc)
		values[ARCH_SAMPLE_PC] = arch_plain_address(values[ARCH_SAMPLE_RETURN]);
	*registers = machine.caller;
	return true;
}
