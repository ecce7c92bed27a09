/* Looks for a function's signature: in the user's prototypes, among libc's, and in DWARF. */
#include "user/values/signatures.h"

#include <string.h>

#include "user/symbols/dwarf.h"
#include "user/symbols/dynamic.h"
#include "user/symbols/table.h"

/* glibc has variants of a function under names such as open64 and __isoc99_sscanf. */
static const struct signature *find_builtin(struct signatures *known, const char *name)
{
	const struct signature *found;
	char *plain;

	if (!known->builtin)
		prototypes_read_builtin(&known->builtin, known->types.pool);
	if (!strncmp(name, "__isoc", strlen("__isoc")) && strchr(name + 2, '_'))
		name = strchr(name + 2, '_') + 1;
	found = prototypes_find(known->builtin, name);
	if (found || strlen(name) <= 2 || strcmp(name + strlen(name) - 2, "64") != 0)
		return found;
	plain = must_format("%.*s", (int)strlen(name) - 2, name);
	found = prototypes_find(known->builtin, plain);
	free(plain);
	return found;
}

static bool is_c_library(const struct module *module)
{
	const char *soname = dynamic_soname(module_dynamic(module));

	return !strcmp(soname, "libc.so.6") || !strcmp(soname, "libm.so.6");
}

static bool read_dwarf(struct signatures *known, struct module *module,
		       const struct trace_function *function, struct signature *signature)
{
	const struct symbol *symbol;
	Dwarf_Die die;

	if (!dwarf_index_function(module_dwarf(module), function->address, &die))
		return false;
	/* An IFUNC's address is that of its resolver. */
	symbol = symbol_table_at(module_symbols(module), function->address);
	for (; symbol && function->flags & FUNCTION_LIBRARY_CALL;
	     symbol = symbol_table_alias(module_symbols(module), symbol))
		if (symbol->kind == SYMBOL_RESOLVER)
			return false;
	return dwarf_signature(&known->types, &die, function->address, function->name, signature);
}

const struct signature *signatures_find(struct signatures *known, struct module *module,
					const struct trace_function *function, bool is_named,
					struct signature *spare)
{
	const struct signature *found = prototypes_find(known->given, function->name);
	bool is_call = function->flags & FUNCTION_LIBRARY_CALL;

	/* A program's own function may share a name, but not a prototype, with one of libc's. */
	if (!found && (is_call || is_c_library(module)))
		found = find_builtin(known, function->name);
	/* Unpacking libc's debug file, where there is one, would slow every start with -a. */
	if (!found && (is_named || !is_call || !is_c_library(module)) &&
	    read_dwarf(known, module, function, spare))
		found = spare;
	return found || strcmp(function->name, "main") != 0 ? found : find_builtin(known, "main");
}

void signatures_free(struct signatures *known)
{
	dwarf_types_free(&known->types);
	prototypes_free(&known->builtin);
}
