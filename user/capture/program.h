/* Finds a program, and tells whether libweft.so can enter it. */
#pragma once

#include "user/symbols/module.h"

struct program_check {
	const char *obstacle; /* NULL if it can be entered */
	const struct module
		*module; /* it, or a script's interpreter; NULL if that is no ELF file */
};

/* Looks @name up as execvp would. Returns its path, or NULL with errno set. */
char *program_find(const char *name);

/* The same, and then in the current folder, as uftrace does. */
char *program_find_for_user(const char *name);

/* Whether @name names any file, on PATH or from here: it may be a script, or lack a permission. */
bool program_is_there(const char *name);

/* Takes over @fd, and follows #! lines. */
struct program_check program_check(struct module_cache *cache, int fd);

/* The path of an open file, for messages. */
char *program_path_of(int fd);
