/* Whether uretprobes work in a process that has a seccomp filter, as every container's has. */
#pragma once

#include <stdbool.h>

bool uretprobes_pass_seccomp(void);
