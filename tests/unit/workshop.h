/* A scratch folder in which unit tests build programs and open them as modules. */
#pragma once

#include "user/symbols/module.h"

/* For cmocka: each test works in an empty folder of its own. */
int workshop_enter(void **state);
int workshop_leave(void **state);

/* These fail the test if they fail. */
void workshop_write(const char *path, const char *text);
void workshop_run(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct module *workshop_open(struct module_cache *cache, const char *path);

/* Where nm says that @name is. */
uint64_t workshop_address(const char *path, const char *name);

/* The file that defines @name in this process. */
const char *workshop_library_of(const char *name);
