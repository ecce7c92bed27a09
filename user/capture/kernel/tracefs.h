/* The kernel's tracing file system, whether or not it is mounted. */
#pragma once

/* NULL, or what is missing in order to read it: "root, ...". */
const char *tracefs_missing(void);

/* As open(), with a printf format for the path inside it. */
int tracefs_open(int flags, const char *path, ...) __attribute__((format(printf, 2, 3)));

/* Returns a whole file, for the caller to free; or NULL. */
char *tracefs_read(const char *path);

/* The same, for a file of any kind whose size is not known. Takes over @fd, which may be -1. */
char *read_whole_file(int fd);
