/* The questions about single instructions that take a full disassembler. */
#include <capstone/capstone.h>

#include "encoding.h"

/*
 * capstone's archive names each architecture that it knows. These stand in for the others, whose
 * tables would take a third of weft's start to relocate.
 */
#define LEAVE_OUT(name)                                     \
	__attribute__((weak)) void name##_global_init(void) \
	{                                                   \
	}                                                   \
	__attribute__((weak)) void name##_option(void)      \
	{                                                   \
	}
LEAVE_OUT(AArch64)
LEAVE_OUT(ARM)
LEAVE_OUT(M680X)
LEAVE_OUT(M68K)
LEAVE_OUT(Mips)
LEAVE_OUT(PPC)
LEAVE_OUT(Sparc)
LEAVE_OUT(SystemZ)
LEAVE_OUT(TMS320C64x)
LEAVE_OUT(XCore)

static csh capstone;

/* NULL unless capstone reads the same bytes as one instruction. Good until the next call. */
static const cs_insn *disassemble(const struct instruction *instruction, bool in_detail)
{
	static cs_insn *result;
	const uint8_t *bytes = instruction->bytes;
	uint64_t address = instruction->address;
	size_t size = instruction->size;

	if (!result && cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) == CS_ERR_OK) {
		cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
		result = cs_malloc(capstone);
	}
	if (!result)
		return NULL;
	cs_option(capstone, CS_OPT_DETAIL, in_detail ? CS_OPT_ON : CS_OPT_OFF);
	return cs_disasm_iter(capstone, &bytes, &size, &address, result) && !size ? result : NULL;
}

bool arch_can_move(const struct instruction *instruction)
{
	return !instruction->encoding.tied && instruction->flow != FLOW_LANDING &&
	       disassemble(instruction, false);
}

bool arch_loads_pointer(const struct instruction *instruction)
{
	return instruction->operand == OPERAND_MEMORY && instruction->encoding.opcode == OP_LOAD &&
	       instruction->encoding.wide;
}

/* By hardware number: its name, then those of its pieces. */
#define LETTERED(x)                                                                              \
	{                                                                                        \
		X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L, X86_REG_##x##H \
	}
#define POINTER(x)                                                      \
	{                                                               \
		X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L \
	}
#define NUMBERED(n)                                                             \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}
#define WHOLE_NAME 1
#define ALL_NAMES 5

static const uint16_t register_names[][ALL_NAMES] = {
	LETTERED(A),  LETTERED(C),  LETTERED(D),  LETTERED(B),	POINTER(SP),  POINTER(BP),
	POINTER(SI),  POINTER(DI),  NUMBERED(8),  NUMBERED(9),	NUMBERED(10), NUMBERED(11),
	NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};

static bool names_register(const uint16_t *listed, size_t count, uint8_t reg, size_t name_count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t name = 0; name < name_count; name++)
			if (listed[i] == register_names[reg][name])
				return true;
	return false;
}

bool arch_copies_pointer(const struct instruction *instruction, struct instruction *load)
{
	const struct encoding *encoding = &instruction->encoding;

	*load = *instruction;
	load->encoding.reg = encoding->opcode == OP_STORE ? encoding->rm : encoding->reg;
	return (encoding->opcode == OP_STORE || encoding->opcode == OP_LOAD) && encoding->wide &&
	       !encoding->in_memory;
}

unsigned int arch_pointer_use(const struct instruction *load, const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;
	uint8_t reg = load->encoding.reg;
	bool is_call = instruction->flow == FLOW_CALL;
	unsigned int use = is_call && !(BIT(reg) & KEPT_REGISTERS) ? POINTER_LOST : 0;
	uint8_t read_count, written_count;
	cs_regs read, written;
	const cs_insn *details;

	if (encoding->opcode == OP_INDIRECT && instruction->flow != FLOW_NEXT &&
	    !encoding->in_memory && encoding->rm == reg)
		return POINTER_CALLED | (is_call ? use : POINTER_LOST);
	if (instruction->flow == FLOW_FILLER || instruction->flow == FLOW_LANDING)
		return 0;

	details = disassemble(instruction, true);
	if (!details ||
	    cs_regs_access(capstone, details, read, &read_count, written, &written_count) ||
	    names_register(read, read_count, reg, WHOLE_NAME) ||
	    (is_call && BIT(reg) & ARGUMENT_REGISTERS) ||
	    (instruction->flow == FLOW_RETURN && BIT(reg) & RESULT_REGISTERS))
		return POINTER_ESCAPES;
	return names_register(written, written_count, reg, ALL_NAMES) ? POINTER_LOST : use;
}

bool arch_may_fault(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->encoding;

	return encoding->in_memory && instruction->operand != OPERAND_MEMORY &&
	       instruction->flow != FLOW_FILLER && encoding->opcode != OP_LEA &&
	       encoding->rm != RSP;
}
