/* The names of system calls. */
#pragma once

#include <stdint.h>

/* For a code from bpf/kernel_records.h, such as "sys_read". It lasts until the next call. */
const char *syscall_name(uint32_t code);
