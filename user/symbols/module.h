/* An executable or shared library: its identity, its functions and their names. */
#pragma once

#include <stdint.h>

struct module;
struct module_cache;

/* @symbol_folder is --with-syms, or NULL. */
struct module_cache *module_cache_create(const char *symbol_folder);
void module_cache_destroy(struct module_cache *cache);

/*
 * Takes over @fd. The same file gives the same module, which lives as long as the cache. Opening
 * is cheap: symbols are read when they are first needed. Returns NULL if it is no usable ELF file.
 */
struct module *module_cache_open(struct module_cache *cache, int fd);

const char *module_path(const struct module *module);
const char *module_build_id(const struct module *module);

/* The span of its segments, in ELF addresses. */
void module_span(const struct module *module, uint64_t *start, uint64_t *end);

/* Why libweft.so cannot enter this executable ("it is statically linked"), or NULL if it can. */
const char *module_obstacle(const struct module *module);
