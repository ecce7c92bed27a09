/* Which of the kernel's functions -K hooks. */
#pragma once

#include "user/capture/record.h"

struct candidate {
	const char *name;
	uint32_t rank; /* lower ones matter more, where not all can be hooked */
};

struct candidates {
	ARRAY(struct candidate) chosen; /* in order of rank */
	size_t offered; /* by the kernel */
	size_t asked_for; /* by a pattern; they come first */
	char *text;
};

/* @text is as in available_filter_functions, and is taken over. */
void candidates_choose(struct candidates *candidates, char *text,
		       const struct record_options *options);
void candidates_free(struct candidates *candidates);
