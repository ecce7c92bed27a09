/* The files of code that a folder names, with the symbols of their NAME.sym and NAME.dbg files. */
#pragma once

#include <stdbool.h>

#include "user/timeline/uftrace/folder.h"

#define NOT_NUMBERED UINT32_MAX

struct layout;

struct code_symbol {
	char *name;
	uint64_t address;
	uint32_t size;
	uint32_t number; /* in the trace, once it has been called */
	char type; /* a letter as nm prints; P for an entry of the PLT */

	/* From the NAME.dbg file; NULL where that has none. */
	char *specs[2]; /* for the arguments, and for the return value */
	char *source_file;
	uint32_t source_line;

	struct code_module *module;
	struct layout *layouts[2]; /* made from the specs when the first values are met */
};

struct code_module {
	char *path;
	char *build_id;
	uint32_t number;
	bool loaded;
	uint64_t end; /* of its last symbol */
	ARRAY(struct code_symbol) symbols;
	ARRAY(char *) enums; /* "enum NAME {...}" */
	struct unnamed_symbol *unnamed;
};

struct modules {
	struct folder *folder;
	ARRAY(struct code_module *) all;
};

/* The one module with this path and id. @build_id is "" if it is not known. */
struct code_module *modules_get(struct modules *modules, const char *path, const char *build_id);
void modules_free(struct modules *modules);

/* Reads its files, if that has not happened yet. */
void modules_load(struct modules *modules, struct code_module *module);

/* The symbol that covers @address, or NULL. */
struct code_symbol *modules_find(struct modules *modules, struct code_module *module,
				 uint64_t address);

/* The same, but one is made up if need be. */
struct code_symbol *modules_function(struct modules *modules, struct code_module *module,
				     uint64_t address);

/* The function that @module exports as @name, or NULL. */
const struct code_symbol *modules_export(struct modules *modules, struct code_module *module,
					 const char *name);

/* Gives @symbol its number in the trace. One in a PLT belongs to @target's module, if known. */
void modules_add_function(struct modules *modules, struct code_symbol *symbol,
			  const struct code_symbol *target);

uint32_t modules_number(struct modules *modules, struct code_module *module);
