/*
 * Without a PLT, LLVM loads an import's address into a register once and calls it many times. The
 * load can give a trampoline instead, provided that the program never looks at the address.
 */
#pragma once

#include "user/plan/code.h"

enum pointer_fate {
	FATE_NOT_CALLED,
	FATE_ONLY_CALLED,
	FATE_CALLED_AND_SEEN,
};

/* What becomes of the pointer that the instruction at @load gives. */
enum pointer_fate pointer_fate(const struct code *code, const struct part *part,
			       const struct body *body, size_t load);

/*
 * Unless ARCH_CALLS_THROUGH_MEMORY, the call that @load serves alone and that nothing else leads
 * to: the two stand for one call through the slot. Returns its index, or 0.
 */
size_t pointer_paired_call(const struct code *code, const struct body *body, size_t load);
