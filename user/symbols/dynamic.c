/* Reads the dynamic section and its tables, as the loader does: without section headers. */
#include "user/symbols/dynamic.h"

#include <string.h>

#define VERSION_HIDDEN 0x8000

struct gnu_hash {
	uint32_t bucket_count;
	uint32_t first_symbol;
	uint32_t bloom_words;
	uint32_t bloom_shift;
};

void dynamic_read(struct dynamic *dynamic, const struct image *image)
{
	Elf64_Dyn entry;

	*dynamic = (struct dynamic){ .image = image };
	if (!image_is_native(image) || !image->dynamic.p_filesz)
		return;
	for (uint64_t at = image->dynamic.p_vaddr;
	     image_read(image, at, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;
	     at += sizeof(entry)) {
		if (entry.d_tag == DT_TEXTREL)
			dynamic->values[DT_TEXTREL] = true;
		else if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
			dynamic->values[entry.d_tag] = entry.d_un.d_val;
		else if (entry.d_tag == DT_GNU_HASH)
			dynamic->gnu_hash = entry.d_un.d_ptr;
		else if (entry.d_tag == DT_VERSYM)
			dynamic->symbol_versions = entry.d_un.d_ptr;
		else if (entry.d_tag == DT_VERDEF)
			dynamic->versions_defined = entry.d_un.d_ptr;
		else if (entry.d_tag == DT_VERNEED)
			dynamic->versions_needed = entry.d_un.d_ptr;
	}
}

static const char *string_at(const struct dynamic *dynamic, uint64_t offset)
{
	return image_string(dynamic->image, dynamic->values[DT_STRTAB] + offset);
}

/* 0 if it is outside the file. */
static uint32_t word_at(const struct dynamic *dynamic, uint64_t table, uint64_t index)
{
	uint32_t word = 0;

	image_read(dynamic->image, table + index * sizeof(word), &word, sizeof(word));
	return word;
}

const char *dynamic_soname(const struct dynamic *dynamic)
{
	uint64_t offset = dynamic->values[DT_SONAME];
	const char *name = offset ? string_at(dynamic, offset) : NULL;

	return name ? name : "";
}

bool dynamic_relocates_code(const struct dynamic *dynamic)
{
	return dynamic->values[DT_TEXTREL] || dynamic->values[DT_FLAGS] & DF_TEXTREL;
}

/* Gives the address of the buckets, which the chains follow. */
static bool read_gnu_hash(const struct dynamic *dynamic, struct gnu_hash *hash, uint64_t *buckets)
{
	if (!dynamic->gnu_hash ||
	    !image_read(dynamic->image, dynamic->gnu_hash, hash, sizeof(*hash)))
		return false;
	*buckets = dynamic->gnu_hash + sizeof(*hash) + hash->bloom_words * sizeof(uint64_t);
	return hash->bucket_count && hash->bucket_count < dynamic->image->size;
}

static uint32_t chain_word(const struct dynamic *dynamic, const struct gnu_hash *hash,
			   uint64_t buckets, uint32_t index)
{
	uint32_t word = word_at(dynamic, buckets,
				(uint64_t)hash->bucket_count + index - hash->first_symbol);

	return word ? word : 1; /* the low bit ends a chain */
}

uint32_t dynamic_symbol_count(const struct dynamic *dynamic)
{
	struct gnu_hash hash;
	uint64_t buckets;
	uint32_t last = 0;

	if (!read_gnu_hash(dynamic, &hash, &buckets))
		return dynamic->values[DT_HASH] ? word_at(dynamic, dynamic->values[DT_HASH], 1) : 0;
	for (uint32_t i = hash.bucket_count; i-- && !last;)
		last = word_at(dynamic, buckets, i);
	if (!last)
		return hash.first_symbol;
	while (!(chain_word(dynamic, &hash, buckets, last) & 1))
		last++;
	return last + 1;
}

static uint16_t version_number(const struct dynamic *dynamic, uint32_t index)
{
	uint16_t number = VER_NDX_GLOBAL;

	if (dynamic->symbol_versions)
		image_read(dynamic->image, dynamic->symbol_versions + index * sizeof(number),
			   &number, sizeof(number));
	return number;
}

bool dynamic_symbol(const struct dynamic *dynamic, uint32_t index, struct dynamic_symbol *symbol)
{
	Elf64_Sym entry;

	if (!dynamic->values[DT_SYMTAB] ||
	    !image_read(dynamic->image, dynamic->values[DT_SYMTAB] + index * sizeof(entry), &entry,
			sizeof(entry)))
		return false;
	*symbol = (struct dynamic_symbol){
		.name = string_at(dynamic, entry.st_name),
		.address = entry.st_value,
		.size = entry.st_size,
		.index = index,
		.type = ELF64_ST_TYPE(entry.st_info),
		.defined = entry.st_shndx != SHN_UNDEF,
		.outdated = version_number(dynamic, index) & VERSION_HIDDEN,
	};
	return symbol->name;
}

static const char *defined_version(const struct dynamic *dynamic, uint16_t number)
{
	Elf64_Verdef version;
	Elf64_Verdaux name;

	for (uint64_t at = dynamic->versions_defined;
	     at && image_read(dynamic->image, at, &version, sizeof(version));
	     at = version.vd_next ? at + version.vd_next : 0)
		if (version.vd_ndx == number &&
		    image_read(dynamic->image, at + version.vd_aux, &name, sizeof(name)))
			return string_at(dynamic, name.vda_name);
	return NULL;
}

static const char *needed_version(const struct dynamic *dynamic, uint16_t number)
{
	Elf64_Verneed file;
	Elf64_Vernaux version;

	for (uint64_t at = dynamic->versions_needed;
	     at && image_read(dynamic->image, at, &file, sizeof(file));
	     at = file.vn_next ? at + file.vn_next : 0)
		for (uint64_t next = at + file.vn_aux;
		     next && image_read(dynamic->image, next, &version, sizeof(version));
		     next = version.vna_next ? next + version.vna_next : 0)
			if (version.vna_other == number)
				return string_at(dynamic, version.vna_name);
	return NULL;
}

const char *dynamic_version(const struct dynamic *dynamic, const struct dynamic_symbol *symbol)
{
	uint16_t number = version_number(dynamic, symbol->index) & ~VERSION_HIDDEN;

	if (number <= VER_NDX_GLOBAL)
		return NULL;
	return symbol->defined ? defined_version(dynamic, number) : needed_version(dynamic, number);
}

static bool is_named(const struct dynamic *dynamic, uint32_t index, const char *name,
		     struct dynamic_symbol *symbol)
{
	return dynamic_symbol(dynamic, index, symbol) && symbol->address &&
	       !strcmp(symbol->name, name);
}

/* Only old toolchains leave out the GNU table. Going upwards keeps a damaged chain from looping. */
static bool next_by_old_hash(const struct dynamic *dynamic, const char *name,
			     struct dynamic_symbol *symbol)
{
	uint64_t table = dynamic->values[DT_HASH];
	uint32_t bucket_count = table ? word_at(dynamic, table, 0) : 0;
	uint32_t after = symbol->index;
	uint32_t best = 0;
	uint32_t index;

	if (!bucket_count)
		return false;
	index = word_at(dynamic, table, 2 + elf_hash(name) % bucket_count);
	for (uint16_t steps = 1; index && steps; steps++) {
		if (index > after && (!best || index < best) &&
		    is_named(dynamic, index, name, symbol))
			best = index;
		index = word_at(dynamic, table, 2ULL + bucket_count + index);
	}
	return best && dynamic_symbol(dynamic, best, symbol);
}

bool dynamic_next_named(const struct dynamic *dynamic, const char *name,
			struct dynamic_symbol *symbol)
{
	uint32_t wanted = elf_gnu_hash(name);
	uint32_t after = symbol->index;
	struct gnu_hash hash;
	uint64_t buckets;

	if (!read_gnu_hash(dynamic, &hash, &buckets))
		return next_by_old_hash(dynamic, name, symbol);
	for (uint32_t index = word_at(dynamic, buckets, wanted % hash.bucket_count); index;
	     index++) {
		uint32_t word = chain_word(dynamic, &hash, buckets, index);

		if ((word | 1) == (wanted | 1) && index > after &&
		    is_named(dynamic, index, name, symbol))
			return true;
		if (word & 1)
			break;
	}
	return false;
}

bool dynamic_find(const struct dynamic *dynamic, const char *name, const char *version,
		  struct dynamic_symbol *symbol)
{
	for (*symbol = (struct dynamic_symbol){ 0 }; dynamic_next_named(dynamic, name, symbol);) {
		const char *offered = version ? dynamic_version(dynamic, symbol) : NULL;

		if (symbol->defined && (offered ? !strcmp(offered, version) : !symbol->outdated))
			return true;
	}
	return false;
}

bool dynamic_imports_any(const struct dynamic *dynamic, const char *const *names)
{
	struct dynamic_symbol symbol;
	struct gnu_hash hash;
	uint64_t buckets;
	uint32_t count = dynamic_symbol_count(dynamic);

	/* Imports come before the hashed symbols. With none of those, their number is unknown. */
	if (read_gnu_hash(dynamic, &hash, &buckets))
		count = count > hash.first_symbol ? hash.first_symbol : UINT32_MAX;
	for (uint32_t i = 1; i < count && dynamic_symbol(dynamic, i, &symbol); i++)
		for (const char *const *name = names; *name && !symbol.defined; name++)
			if (!strcmp(symbol.name, *name))
				return true;
	return false;
}

bool dynamic_relocation(const struct dynamic *dynamic, size_t index, Elf64_Rela *relocation)
{
	uint64_t offset = index * sizeof(*relocation);
	uint64_t table = dynamic->values[DT_RELA];

	if (offset >= dynamic->values[DT_RELASZ]) {
		offset -= dynamic->values[DT_RELASZ];
		table = dynamic->values[DT_JMPREL];
		if (offset >= dynamic->values[DT_PLTRELSZ])
			return false;
	}
	return image_read(dynamic->image, table + offset, relocation, sizeof(*relocation));
}

/* Linkers put the relocations without a symbol first, in order. */
uint64_t dynamic_own_pointer(const struct dynamic *dynamic, uint64_t slot)
{
	size_t low = 0;
	size_t high = dynamic->values[DT_RELASZ] / sizeof(Elf64_Rela);
	Elf64_Rela relocation;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (!dynamic_relocation(dynamic, middle, &relocation) ||
		    ELF64_R_SYM(relocation.r_info) || relocation.r_offset > slot)
			high = middle;
		else if (relocation.r_offset < slot)
			low = middle + 1;
		else
			return relocation.r_addend;
	}
	return 0;
}

bool dynamic_symbol_in_slot(const struct dynamic *dynamic, uint64_t slot,
			    struct dynamic_symbol *symbol)
{
	size_t index =
		(dynamic->values[DT_RELASZ] + dynamic->values[DT_PLTRELSZ]) / sizeof(Elf64_Rela);
	Elf64_Rela relocation;

	while (index-- && dynamic_relocation(dynamic, index, &relocation))
		if (relocation.r_offset == slot)
			return dynamic_symbol(dynamic, ELF64_R_SYM(relocation.r_info), symbol);
	return false;
}
