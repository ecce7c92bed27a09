/* Carries tracing across an exec, while the program sees only its own environment. */
#pragma once

#include "arch_inproc.h"

#pragma GCC visibility push(hidden)

/* Takes weft's two variables out of @environment. Returns the session's value, or NULL. */
const char *exec_clean_environment(char **environment);

/* Which arguments of a function say what to execute; -1 for one that it does not have. */
struct exec_form {
	int folder;
	int path;
	int environment;
};

/* Makes the intercepted @call run with the two variables added, if the recorder wants that. */
void exec_follow(struct arch_call *call, const struct exec_form *form);

#pragma GCC visibility pop
