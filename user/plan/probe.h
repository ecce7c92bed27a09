/* Looks at one function of a module that is not surveyed, and at whatever it jumps to. */
#pragma once

#include "user/plan/body.h"

struct probe {
	bool reads_return_address;
	uint8_t callers_read;
};

/* @size serves if no unwind entry covers it. */
struct probe probe_function(const struct module *module, uint64_t address, uint64_t size);

/* Adds to @parts those that they jump straight to. */
void probe_add_jump_targets(const struct module *module, part_list *parts);
