/* Where the types of a function's arguments and result come from. */
#pragma once

#include "format/trace.h"
#include "user/symbols/module.h"
#include "user/values/dwarf_type.h"
#include "user/values/prototypes.h"

struct signatures {
	struct prototype *given; /* by --prototypes; they stay the options' */
	struct prototype *builtin; /* read when first needed */
	struct dwarf_types types;
};

/* Returns a prototype, or @spare filled from DWARF, or NULL. @is_named: an option asks for it. */
const struct signature *signatures_find(struct signatures *known, struct module *module,
					const struct trace_function *function, bool is_named,
					struct signature *spare);

void signatures_free(struct signatures *known);
