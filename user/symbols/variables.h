/* A module's global and static variables, by their symbols. */
#pragma once

#include "user/symbols/table.h"

/* Fills and sorts a new @table. */
void variables_read(struct symbol_table *table, Elf *elf);

/* By its symbol, or by its name in C++ or Rust; NULL if there is none. */
const struct symbol *variables_find(const struct symbol_table *table, const char *name);
