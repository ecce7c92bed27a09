/* A recorder with no target, whose clock moves only from round to round. */
#pragma once

#include "cmd/options.h"
#include "user/capture/control/refilter.h"

#define ROUND_TICKS 4096
#define RECORDER_KINDS 4
#define PROGRAM_LAYOUT 1

struct recorder {
	struct options options;
	struct drain drain;
	struct live_filter filter;
	struct trace_writer *writer;
	uint32_t site_count;
};

/* Each kind has other options, and has planned FUZZ_PROGRAM at its ELF addresses. It is kept. */
struct recorder *recorder_get(size_t kind);

/* Runs rounds from tick 0, then ends all lanes. The writer must have found the events nested. */
void recorder_drain(struct recorder *recorder, void (*after_first_round)(void *context),
		    void *context);
