/* Function prototypes in a small subset of C: weft's own for libc, and those of --prototypes. */
#pragma once

#include "user/values/type.h"

/* A table of functions and types by name. NULL is an empty one. */
struct prototype;

/* Adds to @table. Says what is wrong, and in which line, and returns false on failure. */
bool prototypes_read_file(struct prototype **table, struct type_pool *pool, const char *path);
void prototypes_read_builtin(struct prototype **table, struct type_pool *pool);

const struct signature *prototypes_find(struct prototype *table, const char *name);
void prototypes_free(struct prototype **table);
