/* Reads the symbols of a folder's modules, each when the first address in it is met. */
#include "user/timeline/uftrace/modules.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/hash.h"
#include "user/base/sorted.h"
#include "user/symbols/sym_file.h"

#define END_MARKER '?'

struct unnamed_symbol {
	struct code_symbol symbol;
	UT_hash_handle hh;
};

struct code_module *modules_get(struct modules *modules, const char *path, const char *build_id)
{
	struct code_module *module;

	array_for_each(known, &modules->all)
		if (!strcmp((*known)->path, path) &&
		    (!*build_id || !strcmp((*known)->build_id, build_id)))
			return *known;
	module = must_calloc(1, sizeof(*module));
	module->path = must_strdup(path);
	module->build_id = must_strdup(build_id);
	module->number = NOT_NUMBERED;
	array_push(&modules->all, module);
	return module;
}

static void free_symbol(struct code_symbol *symbol)
{
	free(symbol->name);
	free(symbol->source_file);
	free(symbol->specs[0]);
	free(symbol->specs[1]);
}

static void free_unnamed(struct unnamed_symbol *unnamed)
{
	free_symbol(&unnamed->symbol);
	free(unnamed);
}

void modules_free(struct modules *modules)
{
	array_for_each(each, &modules->all) {
		struct code_module *module = *each;

		array_for_each(symbol, &module->symbols)
			free_symbol(symbol);
		hash_destroy(module->unnamed, free_unnamed);
		array_for_each(text, &module->enums)
			free(*text);
		array_free(&module->symbols);
		array_free(&module->enums);
		free(module->path);
		free(module->build_id);
		free(module);
	}
	array_free(&modules->all);
}

/* Of two modules with one name, the second's files have the start of its build id in theirs. */
static char *file_name(const struct folder *folder, const struct code_module *module,
		       const char *suffix)
{
	char *name = must_format("%s-%.4s.%s", basename(module->path), module->build_id, suffix);

	if (!faccessat(folder->fd, name, F_OK, 0))
		return name;
	free(name);
	return must_format("%s.%s", basename(module->path), suffix);
}

/* Whether @line shows that the file is of another module with the same name. */
static bool is_foreign(struct code_module *module, char *line)
{
	const char *build_id = after("# build-id: ", line);

	if (build_id && !*module->build_id) {
		free(module->build_id);
		module->build_id = must_strdup(build_id);
	}
	return build_id && strcmp(build_id, module->build_id) != 0;
}

/* The lines are in order of address. One with no size lasts until the next. */
static bool add_symbol(struct code_module *module, const struct sym_line *line)
{
	if (module->symbols.count) {
		struct code_symbol *last = &module->symbols.items[module->symbols.count - 1];

		if (line->address < last->address)
			return false;
		if (line->address == last->address && line->type != END_MARKER)
			return true;
		if (!last->size)
			last->size = MIN(line->address - last->address, UINT32_MAX);
	}
	module->end = line->address + line->size;
	if (line->type != END_MARKER)
		array_push(&module->symbols, (struct code_symbol){ .name = must_strdup(line->name),
								   .address = line->address,
								   .size = line->size,
								   .number = NOT_NUMBERED,
								   .type = line->type,
								   .module = module });
	return true;
}

static void read_symbols(struct lines *lines, struct code_module *module)
{
	struct sym_line parsed;

	for (char *line; (line = lines_next(lines)) && !is_foreign(module, line);) {
		if (*line != '#' &&
		    !(sym_line_parse(line, &parsed) && add_symbol(module, &parsed))) {
			folder_damaged(lines->folder, lines->name, "has a line that is no symbol");
			break;
		}
	}
}

static struct code_symbol *covering(const struct code_module *module, uint64_t address)
{
	size_t below = array_count_below(&module->symbols, address, address + 1);
	struct code_symbol *symbol = below ? &module->symbols.items[below - 1] : NULL;

	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

static void keep_first(char **field, const char *text)
{
	if (!*field)
		*field = must_strdup(text);
}

static void read_debug_info(struct lines *lines, struct code_module *module)
{
	struct code_symbol *symbol = NULL;
	char *rest;

	for (char *line; (line = lines_next(lines)) && !is_foreign(module, line);) {
		if ((rest = after("E: ", line))) {
			array_push(&module->enums, must_strdup(rest));
		} else if ((rest = after("F: ", line))) {
			symbol = covering(module, strtoull(rest, NULL, 16));
		} else if (symbol && (rest = after("A: @", line))) {
			keep_first(&symbol->specs[0], rest);
		} else if (symbol && (rest = after("R: @", line))) {
			keep_first(&symbol->specs[1], rest);
		} else if (symbol && (rest = after("L: ", line))) {
			symbol->source_line = strtoul(rest, &rest, 10);
			keep_first(&symbol->source_file, rest + (*rest == ' '));
		}
	}
}

static void read_file(struct folder *folder, struct code_module *module, const char *suffix,
		      void (*read)(struct lines *, struct code_module *))
{
	char *name = file_name(folder, module, suffix);
	struct lines lines = lines_open(folder, name);

	read(&lines, module);
	lines_close(&lines);
	free(name);
}

void modules_load(struct modules *modules, struct code_module *module)
{
	if (module->loaded)
		return;
	module->loaded = true;
	read_file(modules->folder, module, "sym", read_symbols);
	read_file(modules->folder, module, "dbg", read_debug_info);
}

struct code_symbol *modules_find(struct modules *modules, struct code_module *module,
				 uint64_t address)
{
	modules_load(modules, module);
	return covering(module, address);
}

uint32_t modules_number(struct modules *modules, struct code_module *module)
{
	struct trace_module about = { .path = module->path, .build_id = module->build_id };

	if (module->number == NOT_NUMBERED)
		module->number = trace_writer_add_module(modules->folder->writer, &about);
	return module->number;
}

static struct code_symbol *unnamed(struct code_module *module, uint64_t address)
{
	struct unnamed_symbol *found;

	HASH_FIND(hh, module->unnamed, &address, sizeof(address), found);
	if (found)
		return &found->symbol;
	found = must_calloc(1, sizeof(*found));
	found->symbol = (struct code_symbol){
		.name = must_format("%s+0x%" PRIx64, basename(module->path), address),
		.address = address,
		.number = NOT_NUMBERED,
		.module = module,
	};
	HASH_ADD(hh, module->unnamed, symbol.address, sizeof(address), found);
	return &found->symbol;
}

struct code_symbol *modules_function(struct modules *modules, struct code_module *module,
				     uint64_t address)
{
	struct code_symbol *symbol = modules_find(modules, module, address);

	if (symbol)
		return symbol;
	folder_lacks(modules->folder, "uftrace's folder has no names for some functions");
	return unnamed(module, address);
}

const struct code_symbol *modules_export(struct modules *modules, struct code_module *module,
					 const char *name)
{
	modules_load(modules, module);
	array_for_each(symbol, &module->symbols)
		if (symbol->type != 'P' && symbol->type != 't' && !strcmp(symbol->name, name))
			return symbol;
	return NULL;
}

void modules_add_function(struct modules *modules, struct code_symbol *symbol,
			  const struct code_symbol *target)
{
	struct code_module *module = symbol->module;
	struct trace_function about = {
		.name = symbol->name,
		.address = (target ?: symbol)->address,
		.size = symbol->size,
		.source = symbol->source_file,
		.line = symbol->source_line,
		.flags = symbol->type ? 0 : FUNCTION_UNNAMED,
	};

	if (symbol->type == 'P') {
		about.flags = FUNCTION_LIBRARY_CALL;
		module = target ? target->module : modules_get(modules, "[plt]", "");
	}
	about.module = modules_number(modules, module);
	symbol->number = trace_writer_add_function(modules->folder->writer, &about);
}
