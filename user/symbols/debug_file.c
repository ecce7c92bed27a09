/* Searches --with-syms, build ids, debug links, debuginfod and MiniDebugInfo, in that order. */
#include "user/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "user/symbols/sym_file.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

static bool has_same_code(const struct image *module, const struct image *other)
{
	array_for_each(segment, &module->segments) {
		/* Stripping changes the ELF header, which may share a segment with the code. */
		uint64_t start = segment->p_vaddr + (segment->p_offset ? 0 : sizeof(Elf64_Ehdr));
		size_t size, other_size;
		const uint8_t *bytes = image_bytes(module, start, &size);
		const uint8_t *other_bytes = image_bytes(other, start, &other_size);

		if (segment->p_flags & PF_X && bytes &&
		    (size != other_size || memcmp(bytes, other_bytes, size) != 0))
			return false;
	}
	return true;
}

static bool is_same_build(const struct debug_search *search, const struct image *file)
{
	char *build_id = elf_build_id(file->elf);
	bool same = !strcmp(build_id, search->build_id);
	GElf_Word checksum;

	free(build_id);
	if (!same || *search->build_id || !search->image)
		return same;
	return has_same_code(search->image, file) ||
	       (dwelf_elf_gnu_debuglink(search->image->elf, &checksum) &&
		crc32_z(0, file->bytes, file->size) == checksum);
}

/* Closes @fd, which may be -1. */
static bool try_descriptor(const struct debug_search *search, struct symbol_table *table, int fd)
{
	struct image file;
	bool added = false;

	if (fd < 0)
		return false;
	if (image_open(&file, fd)) {
		GElf_Shdr header;

		added = is_same_build(search, &file) &&
			(search->with_dwarf ?
				 elf_find_section(file.elf, ".debug_info", &header) != NULL :
				 symbol_table_add_elf(table, file.elf));
		if (added && search->with_dwarf)
			*search->with_dwarf = file;
		else
			image_close(&file);
	}
	close(fd);
	return added;
}

/* Frees @path. */
static bool try_path(const struct debug_search *search, struct symbol_table *table, char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	free(path);
	return try_descriptor(search, table, fd);
}

static bool try_build_id(const struct debug_search *search, struct symbol_table *table,
			 const char *folder)
{
	const char *id = search->build_id;

	return strlen(id) > 2 &&
	       try_path(search, table,
			must_format("%s/.build-id/%.2s/%s.debug", folder, id, id + 2));
}

static const char *debug_link(const struct debug_search *search)
{
	GElf_Word checksum;

	return search->image ? dwelf_elf_gnu_debuglink(search->image->elf, &checksum) : NULL;
}

bool debug_file_add_from_folder(const struct debug_search *search, struct symbol_table *table)
{
	const char *folder = search->folder;
	const char *name = basename(search->path);
	const char *link = debug_link(search);

	if (!folder)
		return false;
	return try_path(search, table, must_format("%s/%s", folder, name)) ||
	       try_path(search, table, must_format("%s/%s.debug", folder, name)) ||
	       (link && try_path(search, table, must_format("%s/%s", folder, link))) ||
	       try_build_id(search, table, folder) ||
	       (!search->with_dwarf && sym_file_add_symbols(search, table));
}

static bool try_debug_link(const struct debug_search *search, struct symbol_table *table)
{
	const char *path = search->path;
	const char *link = debug_link(search);
	int length = (int)(basename(path) - path);

	return link &&
	       (try_path(search, table, must_format("%.*s%s", length, path, link)) ||
		try_path(search, table, must_format("%.*s.debug/%s", length, path, link)) ||
		try_path(search, table, must_format(SYSTEM_FOLDER "%.*s%s", length, path, link)));
}

/* libdwfl holds the client. It is asked only here, because loading that takes milliseconds. */
static bool try_debuginfod(const struct debug_search *search, struct symbol_table *table)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	const char *servers = getenv("DEBUGINFOD_URLS");
	unsigned char id[64];
	size_t size = strlen(search->build_id) / 2;
	char *found = NULL;
	Dwfl_Module *module;
	Dwfl *session;
	int fd = -1;

	if (!servers || !*servers || !size || size > sizeof(id))
		return false;
	for (size_t i = 0; i < size; i++) {
		char digits[] = { search->build_id[2 * i], search->build_id[2 * i + 1], 0 };

		id[i] = strtoul(digits, NULL, 16);
	}
	session = dwfl_begin(&callbacks);
	module = session ? dwfl_report_module(session, search->path, 0, 1) : NULL;
	if (module && dwfl_module_report_build_id(module, id, size, 0) == 0)
		fd = dwfl_standard_find_debuginfo(module, NULL, search->path, 0, NULL, NULL, 0,
						  &found);
	free(found);
	dwfl_end(session);
	return try_descriptor(search, table, fd);
}

/* The section is an ELF file packed by xz, which libdw unpacks from a descriptor. */
static void add_mini_debug_info(const struct image *image, struct symbol_table *table)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(elf_find_section(image->elf, ".gnu_debugdata", &header), NULL);
	int fd = data && data->d_buf ? memfd_create("debugdata", MFD_CLOEXEC) : -1;

	if (fd < 0)
		return;
	if (write(fd, data->d_buf, data->d_size) == (ssize_t)data->d_size) {
		Elf *elf = dwelf_elf_begin(fd);

		symbol_table_add_elf(table, elf);
		elf_end(elf);
	}
	close(fd);
}

void debug_file_add_symbols(const struct debug_search *search, struct symbol_table *table)
{
	if (debug_file_add_from_folder(search, table) ||
	    try_build_id(search, table, SYSTEM_FOLDER) || try_debug_link(search, table) ||
	    try_debuginfod(search, table))
		return;
	if (search->image && !search->with_dwarf)
		add_mini_debug_info(search->image, table);
}
