/* Recognises an unwinder that was linked into a module and then lost its names. */
#pragma once

#include "arch.h"
#include "user/symbols/module.h"

/* Starts as zeroes, and keeps the outcome of the search in one module. */
struct unwinder {
	bool was_sought;
	bool is_found;
	uint64_t addresses[UNWINDER_FUNCTIONS];
};

/* Whether it holds LLVM's unwinder, whose functions cannot be found without names. */
bool unwinder_is_llvm(const struct module *module);

/* The address of the function of gcc's unwinder that is called @name, or 0. */
uint64_t unwinder_find(struct unwinder *unwinder, const struct module *module, const char *name);
