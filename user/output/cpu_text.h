/* A set of CPUs as the kernel writes one. The caller frees the text. */
#pragma once

#include <sched.h>

char *cpu_mask_text(const cpu_set_t *cpus); /* 0x2d */
char *cpu_list_text(const cpu_set_t *cpus); /* 0,2-3,5 */
