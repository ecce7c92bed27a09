/* Reads types and signatures from DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "user/values/type.h"

/* Starts as zeroes, with its pool. */
struct dwarf_types {
	struct type_pool *pool;
	struct known_type *known;
	unsigned depth;
};

void dwarf_types_free(struct dwarf_types *types);

/* The type of a variable, a parameter or a function's result. Never NULL. */
const struct type *dwarf_type_of(struct dwarf_types *types, Dwarf_Die *owner);

/*
 * The signature of @function, whose code begins at @address under the name @symbol. Returns false
 * for a language whose conventions weft does not know.
 */
bool dwarf_signature(struct dwarf_types *types, Dwarf_Die *function, uint64_t address,
		     const char *symbol, struct signature *signature);

#define for_each_child(child, parent)                         \
	for (int end_ = dwarf_child(parent, &(child)); !end_; \
	     end_ = dwarf_siblingof(&(child), &(child)))

/* These follow abstract origins and specifications. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* Of its unit. */
int die_language(Dwarf_Die *die);

/* Whether C++ passes this class by reference because of what it declares itself. */
bool cxx_class_is_nontrivial(Dwarf_Die *class);
