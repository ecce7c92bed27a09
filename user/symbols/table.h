/* The symbols in a module's code, gathered from any number of files and sorted by address. */
#pragma once

#include <obstack.h>

#include "user/symbols/dynamic.h"

/* Among aliases, the earlier kind gives the name. */
enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_RESOLVER, /* an IFUNC's name, at the function that chooses its code */
	SYMBOL_DATA,
	SYMBOL_LABEL,
};

enum symbol_scope {
	SCOPE_EXPORTED,
	SCOPE_GLOBAL,
	SCOPE_LOCAL,
};

struct symbol {
	const char *name;
	uint64_t address;
	uint32_t size; /* 0 if it is unknown */
	uint8_t kind;
	uint8_t scope;
};

/* It owns its names, so it outlives the files that they came from. */
struct symbol_table {
	ARRAY(struct symbol) symbols;
	struct obstack names;
};

void symbol_table_init(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

void symbol_table_add(struct symbol_table *table, struct symbol symbol);
void symbol_table_add_exports(struct symbol_table *table, const struct dynamic *dynamic);

/* Adds .symtab. Returns false if there is none. */
bool symbol_table_add_elf(struct symbol_table *table, Elf *elf);

/* Puts aliases together, the most public name first. Call it before any search. */
void symbol_table_sort(struct symbol_table *table);

/* The first symbol at @address, or NULL; and the next at the same address, or NULL. */
const struct symbol *symbol_table_at(const struct symbol_table *table, uint64_t address);
const struct symbol *symbol_table_alias(const struct symbol_table *table,
					const struct symbol *symbol);

/* Looks for one function in .symtab, without building a table. Returns 0 if it is not there. */
uint64_t elf_find_function(Elf *elf, const char *name);
