/* The NAME.sym files that uftrace keeps beside its data. */
#pragma once

#include "user/symbols/debug_file.h"

struct sym_line {
	const char *name; /* within the text */
	uint64_t address;
	uint32_t size; /* 0 if the file gives none */
	char type;
};

bool sym_line_parse(const char *text, struct sym_line *line);

/* Returns false if the search's folder has no such file for this build. */
bool sym_file_add_symbols(const struct debug_search *search, struct symbol_table *table);
