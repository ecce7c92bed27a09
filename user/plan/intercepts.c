/* Finds the functions that libweft.so must know about. */
#include "user/plan/intercepts.h"

#include <string.h>

enum home {
	IN_LOADER,
	IN_LIBC,
	ANYWHERE
};

static const struct row {
	const char *name;
	enum home home;
	uint8_t kind;
} rows[] = {
	{ "_dl_debug_state", IN_LOADER, INTERCEPT_LOADER },
	{ "execve", IN_LIBC, INTERCEPT_EXECVE },
	{ "execveat", IN_LIBC, INTERCEPT_EXECVEAT },
	{ "fexecve", IN_LIBC, INTERCEPT_FEXECVE },
	{ "_Fork", IN_LIBC, INTERCEPT_FORK },
	{ "vfork", IN_LIBC, INTERCEPT_VFORK },
	{ "posix_spawn", IN_LIBC, INTERCEPT_VFORK },
	{ "posix_spawnp", IN_LIBC, INTERCEPT_VFORK },
	{ "clone", IN_LIBC, INTERCEPT_CLONE },
	{ "syscall", IN_LIBC, INTERCEPT_SYSCALL },
	{ "prctl", IN_LIBC, INTERCEPT_PRCTL },
	{ "longjmp", IN_LIBC, INTERCEPT_LONGJMP },
	{ "_longjmp", IN_LIBC, INTERCEPT_LONGJMP },
	{ "siglongjmp", IN_LIBC, INTERCEPT_LONGJMP },
	{ "__longjmp_chk", IN_LIBC, INTERCEPT_LONGJMP },
	{ "makecontext", IN_LIBC, INTERCEPT_MAKECONTEXT },
	{ "sigaltstack", IN_LIBC, INTERCEPT_SIGALTSTACK },
	{ "mmap", IN_LIBC, INTERCEPT_MMAP },
	{ "mprotect", IN_LIBC, INTERCEPT_MPROTECT },
	{ "pkey_mprotect", IN_LIBC, INTERCEPT_MUNMAP },
	{ "munmap", IN_LIBC, INTERCEPT_MUNMAP },
	{ "mremap", IN_LIBC, INTERCEPT_MUNMAP },
	{ "dlopen", IN_LIBC, GUARD_ONLY },
	{ "dlmopen", IN_LIBC, GUARD_ONLY },
	{ "dlsym", IN_LIBC, GUARD_ONLY },
	{ "dlvsym", IN_LIBC, GUARD_ONLY },
	{ "dl_iterate_phdr", IN_LIBC, GUARD_ONLY },
	{ "_Unwind_SetIP", ANYWHERE, INTERCEPT_LANDING },
	{ "_Unwind_Backtrace", ANYWHERE, INTERCEPT_BACKTRACE },
};

static enum home home_of(const struct module *module)
{
	if (module_is_loader(module))
		return IN_LOADER;
	return strcmp(dynamic_soname(module_dynamic(module)), "libc.so.6") ? ANYWHERE : IN_LIBC;
}

/* A runtime that was linked statically is not exported. */
static uint64_t find_private(struct module *module, bool thorough, const char *name)
{
	if (!thorough)
		return elf_find_function(module_image(module)->elf, name);
	array_for_each(symbol, &module_symbols(module)->symbols)
		if (symbol->kind == SYMBOL_FUNCTION && !strcmp(symbol->name, name))
			return symbol->address;
	return 0;
}

/* Adds every version of it. */
static void find(struct module *module, bool thorough, const struct row *row,
		 intercept_list *intercepts)
{
	struct intercept intercept = { .symbol.name = row->name, .kind = row->kind };
	struct dynamic_symbol export = { 0 };

	while (dynamic_next_named(module_dynamic(module), row->name, &export)) {
		if (!export.defined || export.type != STT_FUNC)
			continue;
		intercept.symbol.address = export.address;
		intercept.symbol.size = export.size;
		array_push(intercepts, intercept);
	}
	if (intercept.symbol.address || row->home != ANYWHERE)
		return;
	intercept.symbol.address = find_private(module, thorough, row->name);
	if (intercept.symbol.address)
		array_push(intercepts, intercept);
}

void intercepts_find(struct module *module, bool thorough, bool with_values,
		     intercept_list *intercepts)
{
	enum home home = home_of(module);

	for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
		if (row->home == home &&
		    (with_values || row->kind < INTERCEPT_MMAP || row->kind > INTERCEPT_MUNMAP))
			find(module, thorough, row, intercepts);
}

uint64_t intercepts_find_accessor(struct module *module, bool thorough, enum plan_intercept kind)
{
	const struct row row = { kind == INTERCEPT_BACKTRACE ? "_Unwind_GetIP" : "_Unwind_GetCFA",
				 ANYWHERE, kind };
	intercept_list found = { 0 };
	uint64_t address;

	find(module, thorough, &row, &found);
	address = found.count ? found.items->symbol.address : 0;
	array_free(&found);
	return address;
}

bool intercepts_guard(const struct module *module, const char *name)
{
	for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
		if (row->kind == GUARD_ONLY && !strcmp(row->name, name))
			return row->home == home_of(module);
	return false;
}
