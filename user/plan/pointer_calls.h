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
