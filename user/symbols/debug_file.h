/* Finds the symbols that were stripped from a module. */
#pragma once

#include "user/symbols/table.h"

struct debug_search {
	const char *folder; /* --with-syms, or NULL */
	const char *path;
	const char *build_id; /* "" if it has none */
	const struct image *image; /* NULL if the module itself is no longer at hand */
	struct image
		*with_dwarf; /* if set, only a file with DWARF will do, and it is left open here */
};

/* Adds the symbols of the first file that belongs to this very build, if there is one. */
void debug_file_add_symbols(const struct debug_search *search, struct symbol_table *table);

/* The same, from --with-syms alone. Returns whether there is one. */
bool debug_file_add_from_folder(const struct debug_search *search, struct symbol_table *table);
