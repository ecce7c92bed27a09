/* Reads the program's memory through any pointer, without ever faulting. */
#pragma once

#include <elf.h>

#include "arch_inproc.h"

#pragma GCC visibility push(hidden)

/* Learns which memory stays readable, given the executable's program headers. */
void peek_start(const Elf64_Phdr *headers, size_t count);

/* The program is about to unmap or protect this memory. */
void peek_distrust(uintptr_t start, size_t bytes);

/*
 * Copies up to @bytes, and with @to_nul no more after a NUL. Returns how many could be read. The
 * thread's stack stands at @sp.
 */
size_t peek(char *out, uintptr_t address, size_t bytes, bool to_nul, uintptr_t sp);

#pragma GCC visibility pop
