/* The NAME.sym files that uftrace keeps beside its data. */
#pragma once

#include "user/symbols/debug_file.h"

/* Returns false if the search's folder has no such file for this build. */
bool sym_file_add_symbols(const struct debug_search *search, struct symbol_table *table);
