/* What the planner knows about functions and runtimes by their names. */
#pragma once

#include <stdbool.h>

struct module;

/* @names end with NULL. */
bool name_is_among(const char *name, const char *const *names);

/* A library call that is never traced. */
bool name_is_ignored_import(const char *name);

bool name_never_returns(const char *name);
bool name_returns_twice(const char *name);

/* A function that the toolchain adds to a program, and that is never traced. */
bool name_is_toolchain_code(const char *name);

/* A function that reads its return address only to come back to it, or to unwind from it. */
bool name_tolerates_stub(const char *name);

/* Code that its runtime copies elsewhere, where a patch's jump would miss. */
bool name_is_copied_code(const char *name);

/* Whether @module holds a runtime that looks return addresses up in tables of its own. */
bool names_show_stack_walker(struct module *module);
