/* The files in which SDT probes are looked for. */
#pragma once

#include "user/capture/record.h"

struct program_file {
	const struct module *module;
	int fd;
};

typedef ARRAY(struct program_file) program_files;

/*
 * What the process of -p has mapped, or else the program and the libraries that it starts with; and
 * those that -E names by path. The modules are @cache's.
 */
program_files program_files_open(const struct record_options *options, struct module_cache *cache);
void program_files_close(program_files *files);
