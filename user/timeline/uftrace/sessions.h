/* The file task.txt: the threads, and what each process had mapped at any time. */
#pragma once

#include "user/timeline/uftrace/modules.h"

struct mapping {
	struct code_module *module;
	uint64_t start;
	uint64_t end; /* 0 for one of dlopen, which reaches as far as its symbols */
	uint64_t since_ns;
};

/* A process from its fork or exec until its next exec. */
struct space {
	uint32_t pid;
	uint32_t parent_pid; /* if it began with a fork */
	uint64_t start_ns;
	char *program; /* these two are NULL if it began with a fork */
	char *session;
	struct space *parent;
	struct space *next; /* of the same process */
	bool maps_read;
	ARRAY(struct mapping) mappings;
};

struct listed_thread {
	uint32_t tid;
	uint32_t pid;
	uint64_t start_ns;
};

struct sessions {
	struct modules *modules;
	bool relative_symbols;
	ARRAY(struct space *) spaces; /* by process, then by time */
	ARRAY(struct listed_thread) threads; /* by tid */
};

/* An address, and the times at which it means the same. */
struct place {
	struct code_module *module; /* NULL if nothing is mapped there */
	uint64_t offset;
	uint64_t from_ns;
	uint64_t until_ns;
};

void sessions_read(struct sessions *sessions);
void sessions_free(struct sessions *sessions);

/* The space of @pid at @time_ns, or else its first; NULL if it has none. */
struct space *sessions_space(const struct sessions *sessions, uint32_t pid, uint64_t time_ns);

/* The path of the program that runs in @space, or "". */
const char *space_program(const struct space *space);

struct place sessions_locate(struct sessions *sessions, struct space *space, uint64_t address,
			     uint64_t time_ns);

/* What a call through the PLT entry @entry reaches in @space, as far as its files tell; or NULL. */
const struct code_symbol *sessions_target(struct sessions *sessions, const struct space *space,
					  const struct code_symbol *entry);
