/* Reads the data symbols of .symtab and .dynsym. */
#include "user/symbols/variables.h"

#include <string.h>

#include "user/symbols/demangle.h"

static void add_section(struct symbol_table *table, Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Data *entries = elf_getdata(elf_find_section(elf, name, &header), NULL);
	GElf_Sym entry;

	for (int i = 1; entries && gelf_getsym(entries, i, &entry); i++) {
		struct symbol symbol = { elf_strptr(elf, header.sh_link, entry.st_name),
					 entry.st_value, (uint32_t)entry.st_size, SYMBOL_DATA,
					 SCOPE_GLOBAL };

		if (symbol.name && GELF_ST_TYPE(entry.st_info) == STT_OBJECT &&
		    entry.st_shndx != SHN_UNDEF && entry.st_shndx < SHN_LORESERVE)
			symbol_table_add(table, symbol);
	}
}

void variables_read(struct symbol_table *table, Elf *elf)
{
	add_section(table, elf, ".symtab");
	if (!table->symbols.count)
		add_section(table, elf, ".dynsym");
	symbol_table_sort(table);
}

const struct symbol *variables_find(const struct symbol_table *table, const char *name)
{
	array_for_each(symbol, &table->symbols) {
		char *demangled = demangle(symbol->name, DEMANGLE_SIMPLE);
		bool same = !strcmp(symbol->name, name) || (demangled && !strcmp(demangled, name));

		free(demangled);
		if (same)
			return symbol;
	}
	return NULL;
}
