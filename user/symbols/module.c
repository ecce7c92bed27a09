/* Opens each module once, and gathers its names when they are first needed. */
#include "user/symbols/module.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch.h"
#include "user/base/hash.h"
#include "user/symbols/debug_file.h"
#include "user/symbols/dwarf.h"
#include "user/symbols/variables.h"

/* A file that is rewritten in place keeps its inode, but not its time of change. */
struct identity {
	uint64_t device, inode, size, changed_s, changed_ns;
};

struct module {
	struct identity identity;
	const struct module_cache *cache;
	char *path;
	char *build_id;
	const char *privilege; /* why running it changes credentials, or NULL */
	struct image image;
	struct dynamic dynamic;
	struct symbol_table symbols;
	bool has_symbols;
	struct symbol_table variables;
	bool has_variables;
	struct dwarf_index *dwarf;
	struct image debug_file; /* where that lies, unless in the module */
	bool sought_dwarf;
	UT_hash_handle hh;
};

/* The names for a module that a trace mentions. */
struct recorded_build {
	char *key;
	struct symbol_table symbols;
	UT_hash_handle hh;
};

struct module_cache {
	char *symbol_folder;
	struct module *modules;
	struct recorded_build *builds;
};

struct module_cache *module_cache_create(const char *symbol_folder)
{
	struct module_cache *cache = must_calloc(1, sizeof(*cache));

	cache->symbol_folder = symbol_folder ? must_strdup(symbol_folder) : NULL;
	return cache;
}

static void free_build(struct recorded_build *build)
{
	symbol_table_free(&build->symbols);
	free(build->key);
	free(build);
}

static void free_module(struct module *module)
{
	if (module->has_symbols)
		symbol_table_free(&module->symbols);
	if (module->has_variables)
		symbol_table_free(&module->variables);
	dwarf_index_destroy(module->dwarf);
	if (module->debug_file.elf)
		image_close(&module->debug_file);
	image_close(&module->image);
	free(module->path);
	free(module->build_id);
	free(module);
}

void module_cache_destroy(struct module_cache *cache)
{
	if (!cache)
		return;
	hash_destroy(cache->builds, free_build);
	hash_destroy(cache->modules, free_module);
	free(cache->symbol_folder);
	free(cache);
}

static char *path_of(int fd, const struct stat *status)
{
	static const char deleted[] = " (deleted)";
	char *link = must_format("/proc/self/fd/%d", fd);
	char path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof(path));
	ssize_t kept = length - (ssize_t)strlen(deleted);

	if (length <= 0)
		return link;
	free(link);
	if (!status->st_nlink && kept > 0 && !memcmp(path + kept, deleted, strlen(deleted)))
		length = kept;
	return must_format("%.*s", (int)length, path);
}

/* The loader ignores LD_PRELOAD only when an exec really gains something. */
static const char *privilege_of(int fd, const struct stat *status)
{
	const char *privilege = NULL;
	struct statvfs mount;

	if (status->st_mode & S_ISUID && status->st_uid != getuid())
		privilege = "it is setuid";
	else if (status->st_mode & S_ISGID && status->st_mode & S_IXGRP &&
		 status->st_gid != getgid())
		privilege = "it is setgid";
	else if (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0)
		privilege = "it has file capabilities";
	if (privilege && (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
			  (fstatvfs(fd, &mount) == 0 && mount.f_flag & ST_NOSUID)))
		return NULL;
	return privilege;
}

static struct module *find_or_add(struct module_cache *cache, int fd, const struct stat *status)
{
	struct identity identity = { status->st_dev, status->st_ino, status->st_size,
				     status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
	struct module *module;

	HASH_FIND(hh, cache->modules, &identity, sizeof(identity), module);
	if (module)
		return module;
	module = must_calloc(1, sizeof(*module));
	if (!image_open(&module->image, fd)) {
		free(module);
		return NULL;
	}
	module->identity = identity;
	module->cache = cache;
	module->path = path_of(fd, status);
	module->build_id = elf_build_id(module->image.elf);
	module->privilege = privilege_of(fd, status);
	dynamic_read(&module->dynamic, &module->image);
	HASH_ADD(hh, cache->modules, identity, sizeof(identity), module);
	return module;
}

struct module *module_cache_open(struct module_cache *cache, int fd)
{
	struct module *module = NULL;
	struct stat status;

	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		module = find_or_add(cache, fd, &status);
	close(fd);
	return module;
}

const char *module_path(const struct module *module)
{
	return module->path;
}

const char *module_build_id(const struct module *module)
{
	return module->build_id;
}

void module_span(const struct module *module, uint64_t *start, uint64_t *end)
{
	*start = module->image.start;
	*end = module->image.end;
}

const struct image *module_image(const struct module *module)
{
	return &module->image;
}

const struct dynamic *module_dynamic(const struct module *module)
{
	return &module->dynamic;
}

bool module_is_go(const struct module *module)
{
	GElf_Shdr header;

	return elf_find_section(module->image.elf, ".go.buildinfo", &header) ||
	       elf_find_section(module->image.elf, ".note.go.buildid", &header);
}

bool module_is_loader(const struct module *module)
{
	static const char prefix[] = "ld-linux";

	return !strncmp(dynamic_soname(&module->dynamic), prefix, strlen(prefix));
}

const char *module_runtime_obstacle(const struct module *module)
{
	const struct image *image = &module->image;
	const char *interpreter = image_string(image, image->interpreter.p_vaddr);

	if (!image_is_native(image))
		return "it is built for another architecture";
	if (module_is_go(module))
		return "it is a Go program";
	if (!image->interpreter.p_filesz && !module_is_loader(module))
		return "it is statically linked";
	if (image->interpreter.p_filesz && interpreter && strstr(interpreter, "ld-musl"))
		return "it uses musl instead of glibc";
	return NULL;
}

const char *module_obstacle(const struct module *module)
{
	return module_runtime_obstacle(module) ?: module->privilege;
}

static void name_main(struct module *module)
{
	const struct image *image = &module->image;
	size_t size;
	const uint8_t *start_up = image_bytes(image, image->header.e_entry, &size);
	struct symbol main = { .name = "main", .scope = SCOPE_LOCAL };
	bool is_slot;

	if (!start_up || !image_is_native(image))
		return;
	main.address = arch_find_main(start_up, size, image->header.e_entry, &is_slot);
	if (is_slot)
		main.address = dynamic_own_pointer(&module->dynamic, main.address);
	if (main.address && image_is_code(image, main.address))
		symbol_table_add(&module->symbols, main);
}

const struct symbol_table *module_symbols(struct module *module)
{
	struct debug_search search = { module->cache->symbol_folder, module->path, module->build_id,
				       &module->image, NULL };

	if (module->has_symbols)
		return &module->symbols;
	module->has_symbols = true;
	symbol_table_init(&module->symbols);
	symbol_table_add_exports(&module->symbols, &module->dynamic);
	if (!symbol_table_add_elf(&module->symbols, module->image.elf)) {
		debug_file_add_symbols(&search, &module->symbols);
		name_main(module);
	}
	symbol_table_sort(&module->symbols);
	return &module->symbols;
}

const struct symbol_table *module_variables(struct module *module)
{
	if (!module->has_variables) {
		module->has_variables = true;
		symbol_table_init(&module->variables);
		variables_read(&module->variables,
			       module->debug_file.elf ? module->debug_file.elf : module->image.elf);
	}
	return &module->variables;
}

struct dwarf_index *module_dwarf(struct module *module)
{
	struct debug_search search = { module->cache->symbol_folder, module->path, module->build_id,
				       &module->image, &module->debug_file };

	if (module->sought_dwarf)
		return module->dwarf;
	module->sought_dwarf = true;
	module->dwarf = dwarf_index_create(module->image.elf);
	if (!module->dwarf)
		debug_file_add_symbols(&search, NULL);
	if (module->debug_file.elf)
		module->dwarf = dwarf_index_create(module->debug_file.elf);
	return module->dwarf;
}

/* The exports are left out: the recorder has had those. */
static void find_recorded_symbols(struct module_cache *cache, const char *path,
				  const char *build_id, struct symbol_table *symbols)
{
	struct debug_search search = { cache->symbol_folder, path, build_id, NULL, NULL };
	struct module *module =
		module_cache_open(cache, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
	bool may_be_same = module && !strcmp(module->build_id, build_id);

	symbol_table_init(symbols);
	search.image = may_be_same ? &module->image : NULL;
	/* Without a build id it may have been rebuilt, so only --with-syms is believed. */
	if (!*build_id)
		debug_file_add_from_folder(&search, symbols);
	else if (!may_be_same || !symbol_table_add_elf(symbols, module->image.elf))
		debug_file_add_symbols(&search, symbols);
	symbol_table_sort(symbols);
}

char *symbols_find_name(struct module_cache *cache, const char *path, const char *build_id,
			uint64_t address)
{
	char *key = must_format("%s %s", build_id, path);
	struct recorded_build *build;
	const struct symbol *symbol;

	HASH_FIND_STR(cache->builds, key, build);
	if (build) {
		free(key);
	} else {
		build = must_calloc(1, sizeof(*build));
		build->key = key;
		find_recorded_symbols(cache, path, build_id, &build->symbols);
		HASH_ADD_STR(cache->builds, key, build);
	}
	symbol = symbol_table_at(&build->symbols, address);
	return symbol ? must_strdup(symbol->name) : NULL;
}
