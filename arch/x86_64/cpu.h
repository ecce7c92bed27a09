/* The constants and private types behind arch.h, arch_abi.h and arch_uprobe.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ARCH_FOLDER "arch/x86_64"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_RELOCATION_CALL_SLOT R_X86_64_JUMP_SLOT
#define ARCH_RELOCATION_ADDRESS_SLOT R_X86_64_GLOB_DAT

#define ARCH_LIBUNWIND_NAME "x86_64" /* in the names of its functions */
#define ARCH_TOOLCHAIN_NAMES "__x86_indirect_thunk*", "__x86_return_thunk", "__llvm_retpoline_*"
#define ARCH_IS_MAPPING_SYMBOL(name) false

#define ARCH_INSTRUCTION_ALIGNMENT 1
#define ARCH_FUNCTION_ALIGNMENT 16
#define ARCH_JUMP_BYTES 5
#define ARCH_SHORT_JUMP_BYTES 2
#define ARCH_SHORT_JUMP_REACH 128 /* from its end: back by this much, forward by less */
#define ARCH_SNIPPET_BYTES 96

/* How much of a module's code a jump can cross, and whether data must be as near. */
#define ARCH_CODE_LIMIT_BYTES (UINT64_C(1) << 31)
#define ARCH_DATA_NEEDS_REACH true

/* Whether one instruction takes a function's address, so that none goes unnoticed. */
#define ARCH_SHOWS_ADDRESSES true

/* Whether one instruction calls through a slot, or a load has to come first. */
#define ARCH_CALLS_THROUGH_MEMORY true

#define ARCH_FRAME_POINTER 6
#define ARCH_ENTRY_FRAME ((struct frame_rule){ .base = 7, .offset = 8 })

#define ARCH_BREAKPOINT "\xcc"
#define ARCH_SYS_URETPROBE 335
#define ARCH_HAS_HIDDEN_RETURNS false /* which take no uprobe */
#define ARCH_STEPPED_INSTRUCTION "mov %eax, %eax" /* a harmless one, for the assembler */

/* No larger value travels in registers, so its scalars do not matter. */
#define ABI_REGISTER_BYTES 32
#define ABI_KEPT_REGISTER UINT32_MAX /* none: a callee returns the address of a large result */
#define ABI_LONG_DOUBLE_BYTES 10 /* of the 16 that it takes */

/* Registers have their hardware numbers. */
struct encoding {
	int32_t displacement;
	uint16_t opcode; /* its map in the high byte */
	uint8_t modrm_offset; /* 0 if it has none */
	uint8_t immediate_bytes;
	uint8_t reg;
	uint8_t rm; /* the other register, or the base of an address without an index */
	bool in_memory : 1;
	bool wide : 1;
	bool locked : 1;
	bool tied : 1; /* it works only at its own address */
};

struct frame_memory {
	int32_t offset_at_branch;
	uint16_t base_at_branch;
	bool has_pushed;
	bool has_table; /* the next rule comes from one */
	uint16_t frame_pointers; /* a bit for each register that holds one */
	uint8_t frames_up[16]; /* and whose it is */
	int32_t frame_variable; /* where its own frame pointer is kept in its frame, or 0 */
	bool follows_chain;
};
