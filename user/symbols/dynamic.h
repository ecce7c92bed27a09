/* What a module tells the dynamic loader: the symbols it exports and imports, its relocations. */
#pragma once

#include "user/symbols/image.h"

struct dynamic {
	const struct image *image;
	uint64_t values[DT_NUM]; /* by tag */
	uint64_t gnu_hash, symbol_versions, versions_defined, versions_needed;
};

struct dynamic_symbol {
	const char *name;
	uint64_t address; /* of an import: its PLT entry, if that stands for the function */
	uint64_t size;
	uint32_t index;
	uint8_t type;
	bool defined;
	bool outdated; /* only programs that ask for its version get it */
};

/* Leaves it empty for a module that is static or not native. */
void dynamic_read(struct dynamic *dynamic, const struct image *image);

/* "" if it has none. */
const char *dynamic_soname(const struct dynamic *dynamic);
bool dynamic_relocates_code(const struct dynamic *dynamic);

uint32_t dynamic_symbol_count(const struct dynamic *dynamic);
bool dynamic_symbol(const struct dynamic *dynamic, uint32_t index, struct dynamic_symbol *symbol);

/* NULL if it has none. */
const char *dynamic_version(const struct dynamic *dynamic, const struct dynamic_symbol *symbol);

/* Steps through the versions of @name that have an address. @symbol starts as zeroes. */
bool dynamic_next_named(const struct dynamic *dynamic, const char *name,
			struct dynamic_symbol *symbol);

/* The definition that the loader would bind @name to, given @version, which may be NULL. */
bool dynamic_find(const struct dynamic *dynamic, const char *name, const char *version,
		  struct dynamic_symbol *symbol);

/* Whether a library imports any of @names, which end with NULL. */
bool dynamic_imports_any(const struct dynamic *dynamic, const char *const *names);

/* Returns false past the last. Packed relative relocations are not among them. */
bool dynamic_relocation(const struct dynamic *dynamic, size_t index, Elf64_Rela *relocation);

/* The address in the module that the loader will put in @slot, or 0 if it is not found. */
uint64_t dynamic_own_pointer(const struct dynamic *dynamic, uint64_t slot);

/* The symbol whose address the loader will put in @slot. It searches the PLT's slots first. */
bool dynamic_symbol_in_slot(const struct dynamic *dynamic, uint64_t slot,
			    struct dynamic_symbol *symbol);
