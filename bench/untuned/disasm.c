/* Disassembles noise with Debian's capstone, which is linked in. Takes a number of instructions. */
#include <capstone/capstone.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t disassemble(cs_arch arch, cs_mode mode, long count)
{
	uint64_t noise[2] = { 1, 2 };
	size_t letters = 0;
	cs_insn *instruction;
	csh engine;

	if (cs_open(arch, mode, &engine))
		exit(1);
	cs_option(engine, CS_OPT_DETAIL, CS_OPT_ON);
	while (count--) {
		noise[0] = noise[0] * 6364136223846793005u + 1442695040888963407u;
		noise[1] = noise[0] >> 24;
		if (!cs_disasm(engine, (const uint8_t *)noise + 4, 12, 0, 1, &instruction))
			continue;
		letters += strlen(instruction->mnemonic) + strlen(instruction->op_str);
		cs_free(instruction, 1);
	}
	cs_close(&engine);
	return letters;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 100;

	printf("%zu %zu\n", disassemble(CS_ARCH_MIPS, CS_MODE_MIPS32, count),
	       disassemble(CS_ARCH_PPC, CS_MODE_64, count));
	return 0;
}
