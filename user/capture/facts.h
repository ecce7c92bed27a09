/* What `weft info` shows about the machine and the run. */
#pragma once

#include <sys/resource.h>

#include "format/writer.h"
#include "user/capture/record.h"

void facts_of_machine(struct trace_writer *writer);

void facts_at_start(struct trace_writer *writer, const struct record_options *options,
		    const char *program, const struct module *module);

/* When the program itself has ended. */
void facts_at_exit(struct trace_writer *writer, int wait_status, uint64_t elapsed_ns,
		   const struct rusage *usage);
