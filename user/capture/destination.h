/* The file that a recording goes to. Only a trace is ever replaced, and the last one is kept. */
#pragma once

#include <stdbool.h>

struct destination {
	int fd;
	const char *path; /* NULL if the file is the caller's own */
	char *draft; /* its name until the program has started */
};

/* These two say what is wrong and return false on failure. */
bool destination_prepare(struct destination *destination, const char *path);
bool destination_commit(struct destination *destination);

/* Leaves things as they were before destination_prepare(). */
void destination_discard(struct destination *destination);
