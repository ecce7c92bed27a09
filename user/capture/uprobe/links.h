/* Puts probes into one process and takes them out, by the best means that the kernel has. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "user/base/memory.h"

/* The probes last as long as their descriptors, so they go when weft does, however that happens. */
typedef ARRAY(int) link_list;

struct linker {
	bool has_multi; /* one link takes any number of probes */
	int entry_program;
	int return_program;

	/* Closing a link waits for the kernel's grace periods, so threads do it side by side. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	link_list unclosed;
	size_t closers;
};

/* Without multi links, each probe takes about as long to remove as all would with them. */
#define MOST_SINGLE_LINKS 400
#define MOST_SINGLE_LINKS_UNASKED 8

struct probe_set {
	ARRAY(uint64_t) offsets; /* in the file */
	ARRAY(uint64_t) cookies;
	bool at_return;
};

void linker_init(struct linker *linker);

/* What the programs must be loaded with. */
unsigned int linker_attach_type(const struct linker *linker);

/*
 * Appends to @links. Probes whose instructions the kernel refuses are left out, and counted in
 * @refused. Returns 0 or a negative errno.
 */
int linker_attach(const struct linker *linker, const char *path, pid_t pid,
		  const struct probe_set *probes, link_list *links, size_t *refused);

/* Empties @links. Their probes go soon afterwards. */
void linker_detach(struct linker *linker, link_list *links);

/* Waits until all have gone. */
void linker_finish(struct linker *linker);
