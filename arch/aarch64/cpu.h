/* The constants and private types behind arch.h, arch_abi.h and arch_uprobe.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ARCH_FOLDER "arch/aarch64"
#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_RELOCATION_CALL_SLOT R_AARCH64_JUMP_SLOT
#define ARCH_RELOCATION_ADDRESS_SLOT R_AARCH64_GLOB_DAT

#define ARCH_LIBUNWIND_NAME "aarch64" /* in the names of its functions */

/* Atomic operations, shared runs of instructions, and what linkers put between a call and its end.
 */
#define ARCH_TOOLCHAIN_NAMES                                                             \
	"call_weak_fn", "__wrap_main", "init_have_lse_atomics", "__aarch64_*",           \
		"OUTLINED_FUNCTION_*", "__AArch64*", "__CortexA53843419_*", "e843419@*", \
		"__llvm_slsblr_thunk_*", "__call_indirect_x*"

/* $x and $d, which say where code and data begin. */
#define ARCH_IS_MAPPING_SYMBOL(name) \
	((name)[0] == '$' && (name)[1] && (!(name)[2] || (name)[2] == '.'))

#define ARCH_INSTRUCTION_ALIGNMENT 4
#define ARCH_FUNCTION_ALIGNMENT 4
#define ARCH_JUMP_BYTES 4
#define ARCH_SHORT_JUMP_BYTES 0 /* a jump fits wherever an instruction does */
#define ARCH_SHORT_JUMP_REACH 0
#define ARCH_SNIPPET_BYTES 240

/* How much of a module's code a jump can cross, and whether data must be as near. */
#define ARCH_CODE_LIMIT_BYTES (UINT64_C(1) << 27)
#define ARCH_DATA_NEEDS_REACH false

/* Whether one instruction takes a function's address, so that none goes unnoticed. */
#define ARCH_SHOWS_ADDRESSES false

/* Whether one instruction calls through a slot, or a load has to come first. */
#define ARCH_CALLS_THROUGH_MEMORY false

#define ARCH_FRAME_POINTER 29
#define ARCH_ENTRY_FRAME ((struct frame_rule){ .base = 31, .offset = 0 })

#define ARCH_BREAKPOINT "\xa0\x00\x20\xd4" /* brk #5 */
#define ARCH_SYS_URETPROBE 0 /* it needs none */
#define ARCH_HAS_HIDDEN_RETURNS true /* retaa and retab take no uprobe */
#define ARCH_STEPPED_INSTRUCTION "mov x9, x9" /* a harmless one, for the assembler */

/* No larger value travels in registers, so its scalars do not matter. */
#define ABI_REGISTER_BYTES 64
#define ABI_LONG_DOUBLE_BYTES 16

/* In x9's place, an exit finds what x8 was at the entry: no callee has to preserve it. */
#define ABI_KEPT_REGISTER 9

struct encoding {
	uint32_t word;
	bool tied; /* it works only at its own address */
	bool is_exclusive; /* it lies between an exclusive load and its store */
};

#define FRAMELESS_TARGETS 16

/* Sets of registers have a bit for each. Depths count from the CFA down. */
struct frame_memory {
	uint64_t start;
	bool signs_at_start;
	uint8_t last_flow;
	uint8_t exclusive_words; /* within how many a store may complete an exclusive load */

	int32_t depth; /* of the stack pointer */
	int32_t body_depth; /* the same at the last call or branch within a frame */
	int32_t record_depth; /* of x29, once it is the frame pointer; or 0 */
	int32_t return_depth; /* of where the return address is saved; or 0 */
	uint32_t frameless_targets[FRAMELESS_TARGETS]; /* of branches that were taken with no frame
							*/

	uint32_t returns; /* the registers that hold the return address */
	uint32_t returns_at_branch;
	bool has_saved_return;
	bool has_called;

	uint32_t frame_pointers;
	uint8_t frames_up[32]; /* whose frame each of those is */
	int32_t frame_variable; /* the depth at which its own frame pointer is kept, or 0 */
	bool follows_chain;

	uint32_t sums; /* the registers that were last given a sum of two others */
	uint32_t has_page;
	uint32_t pages[32]; /* what adrp has put in those, in pages */
};
