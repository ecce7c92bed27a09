/* The functions that a module reaches through its global offset table. */
#pragma once

#include "user/symbols/dynamic.h"

enum import_role {
	IMPORT_ORDINARY,
	IMPORT_MCOUNT, /* -pg */
	IMPORT_ENTRY_REPORT, /* -finstrument-functions */
	IMPORT_IGNORED,
};

struct import {
	uint64_t slot;
	uint32_t symbol; /* its index among the dynamic symbols */
	uint8_t role;
	bool never_returns;
	bool holds_address; /* the slot serves as the function's address too */
};

typedef ARRAY(struct import) import_list;

void imports_read(const struct dynamic *dynamic, import_list *imports);
const struct import *imports_find(const import_list *imports, uint64_t slot);

/* The import whose PLT entry is at @address, or NULL. */
const struct import *imports_find_by_plt(const import_list *imports, const struct image *image,
					 uint64_t address);

bool imports_include_hook(const import_list *imports);

/* Whether it was built to call a tracer. This is much cheaper than reading its imports. */
bool imports_show_instrumentation(const struct dynamic *dynamic);
