/* Names for addresses in a module's ELF file. */
#pragma once

#include "user/symbols/module.h"

/* The function or the variable that begins at @address, or NULL. */
const char *place_symbol(struct module *module, uint64_t address);

/* "from file.c:12", or without DWARF "from main+0x2f", for a return address. The caller frees it.
 */
char *place_of_call(struct module *module, uint64_t return_address);
