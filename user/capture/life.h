/*
 * What the drainer does differently for each kind of target: a program that is its child, one that
 * keeps the pid of weft, and a process that was already running.
 */
#pragma once

#include "user/base/clock.h"
#include "user/capture/budget/silencer.h"
#include "user/capture/drain.h"
#include "user/capture/drainer.h"
#include "user/capture/nap.h"
#include "user/capture/target.h"

#define OUTLIVED_NOTE_NS (2 * NS_PER_SECOND)

struct drainer {
	const struct record_options *options;
	const struct life *life;
	const struct inheritance *inheritance;
	struct destination *destination;
	struct trace_writer *writer; /* NULL once the file is finished */
	struct catalog *catalog;
	struct drain drain;
	struct server server;
	struct keeper keeper;
	struct uprobe_engine *uprobes; /* NULL without, and once the file is finished */
	struct injected *injected; /* or NULL */
	struct sampler *sampler; /* likewise */
	struct budget *budget; /* likewise */
	int channel;
	int signals;
	int reader; /* the pipe of -d -, if its closing is to end the recording; or -1 */

	pid_t program; /* 0 once it has ended */
	pid_t attached; /* the process that is recorded instead, until it ends */
	bool has_children; /* or any that was attached to */
	int64_t clock_offset_ns;
	uint64_t started_ns;
	uint64_t note_ns; /* when to say that children have outlived it; 0 for never */
	uint64_t end_ns; /* when --duration ends the recording; 0 for never */
	uint64_t interrupted_ns; /* when the user last asked it to stop */
	uint64_t stop_ns; /* when to stop early; 0 for never */
	const char *stop_reason;
};

struct life {
	/* Starts the program or attaches, or else gives up. */
	void (*begin)(struct drainer *drainer, const struct target *target);
	/* The part of that which makes events, once all else is ready. May be NULL. */
	void (*engage)(struct drainer *drainer, const struct target *target);
	/* Tells the user, once nothing can fail any more. */
	void (*announce)(const struct drainer *drainer, const struct target *target);
	/* After each round, for targets whose end no wait reports. May be NULL. */
	void (*watch)(struct drainer *drainer);
	/* Takes back what it has done to targets that run on. May be NULL. */
	void (*leave)(struct drainer *drainer);
	/* For --budget, with the drainer as its context. May be NULL. */
	undo_fn *undo;
};

extern const struct life child_life, keeper_life, attached_life, injected_life, preloaded_life;
extern const struct life sampled_child_life, sampled_attached_life;

/* Leaves no trace file and no program behind, and has weft exit with @status. */
void drainer_give_up(struct drainer *drainer, int status) __attribute__((noreturn));
void drainer_refuse(struct drainer *drainer, const struct target *target, const char *obstacle)
	__attribute__((noreturn));

/* For a life's engage(), with the drainer as its context. */
nap_fn drainer_nap;

/* A child's life. The keeper's begins in the same way. */
void child_begin(struct drainer *drainer, const struct target *target);
void child_announce(const struct drainer *drainer, const struct target *target);

/* Takes note of the children that have stopped or ended. */
void child_reap(struct drainer *drainer);
