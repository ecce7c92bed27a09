/* What is to be recorded, and which engine can do it. */
#pragma once

#include "user/capture/record.h"

struct target {
	char *name; /* for messages: "trace NAME" or "attach to PID" */
	char *path; /* of the program */
	const struct module *module; /* that, or a script's interpreter; or NULL */
	pid_t pid; /* 0 unless it is running already */
	bool by_uprobes;
	const char *inproc_obstacle; /* if that is why */
};

/* Returns 0; or, having said why it cannot be recorded, the status for weft to exit with. */
int target_find(struct target *target, const struct record_options *options,
		struct module_cache *modules);

/* Says that @obstacle keeps the uprobe engine from it. */
void target_refuse(const struct target *target, const char *obstacle);

/* Says why the program does not start. Returns the status that a shell would give. */
int target_cannot_run(const char *name, int error);
