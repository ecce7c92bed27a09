/* Lists a module's imports from its relocations. */
#include "user/plan/imports.h"

#include <string.h>

#include "arch.h"
#include "user/base/sorted.h"
#include "user/plan/names.h"

static const char *const mcount_names[] = { "mcount", "_mcount", "__fentry__", NULL };
static const char *const entry_report_names[] = { "__cyg_profile_func_enter", NULL };

static enum import_role role_of(const char *name)
{
	if (name_is_among(name, mcount_names))
		return IMPORT_MCOUNT;
	if (name_is_among(name, entry_report_names))
		return IMPORT_ENTRY_REPORT;
	return name_is_ignored_import(name) ? IMPORT_IGNORED : IMPORT_ORDINARY;
}

static int compare_imports(const void *a, const void *b)
{
	return ORDER(((const struct import *)a)->slot, ((const struct import *)b)->slot);
}

void imports_read(const struct dynamic *dynamic, import_list *imports)
{
	struct dynamic_symbol symbol;
	Elf64_Rela relocation;

	for (size_t i = 0; dynamic_relocation(dynamic, i, &relocation); i++) {
		uint32_t type = ELF64_R_TYPE(relocation.r_info);

		if ((type != ARCH_RELOCATION_CALL_SLOT && type != ARCH_RELOCATION_ADDRESS_SLOT) ||
		    !dynamic_symbol(dynamic, ELF64_R_SYM(relocation.r_info), &symbol) ||
		    symbol.type == STT_OBJECT || !*symbol.name)
			continue;
		array_push(imports, (struct import){
					    .slot = relocation.r_offset,
					    .symbol = symbol.index,
					    .role = role_of(symbol.name),
					    .never_returns = name_never_returns(symbol.name),
					    .holds_address = type == ARCH_RELOCATION_ADDRESS_SLOT,
				    });
	}
	array_sort(imports, compare_imports);
}

const struct import *imports_find(const import_list *imports, uint64_t slot)
{
	size_t index = array_count_below(imports, slot, slot);

	return index < imports->count && imports->items[index].slot == slot ?
		       &imports->items[index] :
		       NULL;
}

const struct import *imports_find_by_plt(const import_list *imports, const struct image *image,
					 uint64_t address)
{
	size_t size;
	const uint8_t *bytes = image_bytes(image, address, &size);

	return bytes ? imports_find(imports, arch_plt_slot(bytes, size, address)) : NULL;
}

bool imports_include_hook(const import_list *imports)
{
	array_for_each(import, imports)
		if (import->role == IMPORT_MCOUNT || import->role == IMPORT_ENTRY_REPORT)
			return true;
	return false;
}

bool imports_show_instrumentation(const struct dynamic *dynamic)
{
	return dynamic_imports_any(dynamic, mcount_names) ||
	       dynamic_imports_any(dynamic, entry_report_names);
}
