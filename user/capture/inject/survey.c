/* Reads the loader's list of modules out of another process, and has each planned. */
#include "user/capture/inject/survey.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "arch_remote.h"
#include "format/residence.h"
#include "user/symbols/dynamic.h"

#define LIST_TRIES 2000
#define LIST_NAP_US 1000
#define NAMESPACE_LIMIT 64
#define AUXILIARY_LIMIT 128

uint64_t survey_symbol(const struct loaded_module *loaded, const char *name, size_t *size)
{
	struct dynamic_symbol symbol;

	if (!loaded->module || !dynamic_find(module_dynamic(loaded->module), name, NULL, &symbol) ||
	    !symbol.defined)
		return 0;
	if (size)
		*size = symbol.size;
	return loaded->bias + symbol.address;
}

bool survey_module_holds(const struct loaded_module *loaded, uint64_t address)
{
	const struct image *image = loaded->module ? module_image(loaded->module) : NULL;

	return image && address - loaded->bias >= image->start &&
	       address - loaded->bias < image->end;
}

static uint64_t auxiliary_value(const struct tracee *tracee, uint64_t type)
{
	int fd = procfs_open(tracee->spokesman, "auxv", O_RDONLY);
	Elf64_auxv_t entries[AUXILIARY_LIMIT];
	ssize_t size = read(fd, entries, sizeof(entries));

	close(fd);
	for (ssize_t at = 0; at < size / (ssize_t)sizeof(*entries); at++)
		if (entries[at].a_type == type)
			return entries[at].a_un.a_val;
	return 0;
}

/* Opens the file that is mapped at @address. */
static void open_module(const struct survey *survey, struct catalog *catalog,
			const mapping_list *mappings, uint64_t address,
			struct loaded_module *loaded)
{
	const struct mapping *mapping = mappings_find(mappings, address);
	int fd = mapping && mapping->inode ? mappings_open(survey->tracee->spokesman, mapping) : -1;
	struct module_cache *cache;

	if (fd < 0)
		return;
	loaded->number = catalog_add_module(catalog, fcntl(fd, F_DUPFD_CLOEXEC, 0));
	catalog_lock(catalog, &cache);
	loaded->module = module_cache_open(cache, fd);
	catalog_unlock(catalog);
}

/* If the kernel has run the loader as the program, it has no base of its own. */
static bool find_loader(struct survey *survey, struct catalog *catalog,
			const mapping_list *mappings)
{
	uint64_t base = auxiliary_value(survey->tracee, AT_BASE);
	uint64_t entry = auxiliary_value(survey->tracee, AT_ENTRY);

	open_module(survey, catalog, mappings, base ?: entry, &survey->loader);
	if (survey->loader.module)
		survey->loader.bias =
			base ?: entry - module_image(survey->loader.module)->header.e_entry;
	survey->vdso = auxiliary_value(survey->tracee, AT_SYSINFO_EHDR);
	survey->debug = survey_symbol(&survey->loader, "_r_debug", NULL);
	return survey->debug;
}

static void list_module(const struct survey *survey, loaded_list *modules,
			struct loaded_module loaded)
{
	if (loaded.bias && (loaded.bias == survey->vdso || loaded.bias == survey->library))
		return;
	/* The loader itself stands in every namespace. */
	if (loaded.bias == survey->loader.bias)
		array_for_each(listed, modules)
			if (listed->bias == loaded.bias)
				return;
	array_for_each(known, &survey->modules)
		if (known->map == loaded.map && known->bias == loaded.bias &&
		    known->dynamic == loaded.dynamic)
			loaded = *known;
	array_push(modules, loaded);
}

bool survey_relist(const struct survey *survey, loaded_list *modules)
{
	struct r_debug_extended space = { .r_next = (void *)survey->debug };
	size_t steps = 0;

	modules->count = 0;
	for (int count = 0; space.r_next && count < NAMESPACE_LIMIT; count++) {
		struct link_map map;

		if (!tracee_get(survey->tracee, space.r_next, &space) ||
		    space.base.r_state != RT_CONSISTENT)
			return false;
		for (const struct link_map *at = space.base.r_map; at; at = map.l_next) {
			if (++steps >= REQUEST_MODULE_LIMIT ||
			    !tracee_get(survey->tracee, at, &map))
				return false;
			list_module(survey, modules,
				    (struct loaded_module){ .map = (uint64_t)at,
							    .bias = map.l_addr,
							    .dynamic = (uint64_t)map.l_ld,
							    .name = (uint64_t)map.l_name });
		}
		if (space.base.r_version < 2)
			break;
	}
	return modules->count;
}

static void plan(struct survey *survey, struct catalog *catalog)
{
	struct request_module *requests = must_calloc(survey->modules.count, sizeof(*requests));
	struct plan *plans = must_calloc(survey->modules.count, sizeof(*plans));
	size_t count = 0;

	array_for_each(loaded, &survey->modules)
		if (loaded->module)
			requests[count++] =
				(struct request_module){ loaded->bias, loaded->number, true };
	survey->layout = catalog_plan(catalog, requests, count, plans);
	count = 0;
	array_for_each(loaded, &survey->modules)
		if (loaded->module)
			loaded->plan = plans[count++];
	free(plans);
	free(requests);
}

static void search_code(struct survey *survey, const uint8_t *bytes, size_t size, uint64_t address)
{
	const uint8_t *found = survey->signal_return ? NULL : arch_find_signal_return(bytes, size);

	if (found)
		survey->signal_return = address + (found - bytes);
}

static void find_signal_return(struct survey *survey, const mapping_list *mappings)
{
	const struct image *image = module_image(survey->libc.module);
	const struct mapping *vdso = mappings_find(mappings, survey->vdso);
	const size_t size = vdso ? vdso->end - vdso->start : 0;
	uint8_t *copy = must_calloc(size + 1, 1);

	if (vdso && tracee_read(survey->tracee, vdso->start, copy, size))
		search_code(survey, copy, size, vdso->start);
	free(copy);
	array_for_each(segment, &image->segments)
		if (segment->p_flags & PF_X)
			search_code(survey, image->bytes + segment->p_offset, segment->p_filesz,
				    survey->libc.bias + segment->p_vaddr);
}

static const char *inspect(struct survey *survey, const mapping_list *mappings)
{
	array_for_each(loaded, &survey->modules) {
		if (!loaded->module)
			continue;
		if (survey_symbol(loaded, RESIDENCE_SYMBOL, NULL) ||
		    !strcmp(basename(module_path(loaded->module)), "libweft.so"))
			return "it holds the libweft.so of another build of weft; restart it, or "
			       "try --engine=uprobe";
		if (!survey->libc.module &&
		    !strcmp(dynamic_soname(module_dynamic(loaded->module)), "libc.so.6"))
			survey->libc = *loaded;
	}
	if (!survey->libc.module || !survey->modules.items->module)
		return "its program or its libc cannot be read, as after an upgrade; run as root";
	if (!survey_symbol(&survey->libc, "_dl_find_object", NULL))
		return "its glibc is older than 2.35; try --engine=uprobe";
	find_signal_return(survey, mappings);
	return survey->signal_return ? NULL : "its libc has no code to return from a signal";
}

const char *survey_take(struct survey *survey, struct catalog *catalog)
{
	mapping_list mappings = { 0 };
	loaded_list modules = { 0 };
	const char *obstacle = NULL;

	mappings_list_all(survey->tracee->spokesman, &mappings);
	if (!survey->debug && !find_loader(survey, catalog, &mappings))
		obstacle = "its loader is not glibc's, or cannot be read, as after an upgrade";
	for (int tries = 0; !obstacle && !survey_relist(survey, &modules); tries++) {
		if (tries == LIST_TRIES)
			obstacle = "its loader is still at work; try again";
		usleep(LIST_NAP_US);
	}
	array_free(&survey->modules);
	survey->modules = modules;
	mappings_list_all(survey->tracee->spokesman, &mappings);
	array_for_each(loaded, &survey->modules)
		if (!obstacle && !loaded->module)
			open_module(survey, catalog, &mappings, loaded->dynamic, loaded);
	obstacle = obstacle ?: inspect(survey, &mappings);
	array_free(&mappings);
	if (!obstacle)
		plan(survey, catalog);
	return obstacle;
}

void survey_free(struct survey *survey)
{
	array_free(&survey->modules);
}
