/* The files perf-cpuN.dat, which hold the kernel's records of scheduling and of tasks. */
#pragma once

#include "user/timeline/uftrace/input.h"

#define COMM_BYTES 16

enum sighting_kind {
	SIGHTING_SLEEP,
	SIGHTING_PREEMPT,
	SIGHTING_RUN,
	SIGHTING_BIRTH,
	SIGHTING_EXEC,
	SIGHTING_RENAME,
	SIGHTING_DEATH,
};

struct sighting {
	uint64_t time_ns;
	enum sighting_kind kind;
	uint32_t tid;
	uint32_t parent_pid; /* these two at a birth */
	uint32_t parent_tid;
	char name[COMM_BYTES + 1]; /* at an exec or a renaming */
};

struct perf_file {
	struct input input;
	struct sighting next;
	bool has_next;
};

typedef ARRAY(struct perf_file) perf_files;

void perf_add_file(perf_files *files, struct folder *folder, const char *name);

/* Gives the sightings of all the files in order of time. At the end it frees them. */
bool perf_next(perf_files *files, struct sighting *sighting);
