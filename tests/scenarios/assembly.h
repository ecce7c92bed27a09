/* For functions written in assembly. */
#pragma once

#include "scenario.h"

#define FUNCTION(name, body)                                                               \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
		":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ", . - " #name   \
		"\n.popsection")
