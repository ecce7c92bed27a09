/* The file `info`: a binary header, then lines of KEY:VALUE. */
#pragma once

#include <stdbool.h>

#include "user/timeline/uftrace/folder.h"

struct info_line {
	char *key;
	const char *value;
};

struct info {
	ARRAY(struct info_line) lines;
	bool relative_symbols; /* they count from the start of their module */
	bool estimated_returns;
};

/* Returns 0, -EMEDIUMTYPE if it is not uftrace's, or -EPROTONOSUPPORT for another layout. */
int info_check(const struct folder *folder);

void info_read(struct info *info, struct folder *folder);
void info_free(struct info *info);

/* "" if there is no such line. The key of "cpuinfo:desc=TEXT" is "cpuinfo:desc". */
const char *info_value(const struct info *info, const char *key);

/* Writes the lines of `weft info`. */
void info_describe(const struct info *info, struct trace_writer *writer);
