/*
 * The uprobe engine: the kernel traps at each probe, and the recorder turns the hits into the raw
 * events that libweft.so would have made. It runs on the draining thread, and the drain owns it.
 */
#pragma once

#include "user/capture/drain.h"
#include "user/capture/nap.h"

struct budget;
struct uprobe_engine;

/* It loads nothing yet. */
struct uprobe_engine *uprobe_engine_create(struct drain *drain,
					   const struct record_options *options);

/* These return NULL, or what stands in the way. */
const char *uprobe_engine_load(struct uprobe_engine *engine);

/* Call once it is loaded. @share is as for budget_create(). */
struct budget *uprobe_engine_keep_budget(struct uprobe_engine *engine, struct drain *drain,
					 double share);

/* Traces a running process, and those of its descendants that run the same program. */
const char *uprobe_engine_attach(struct uprobe_engine *engine, pid_t pid, nap_fn *nap,
				 void *context);

/*
 * Traces a child that has yet to execute its program. Until they have probes, it and its
 * descendants are held by ptrace at each fork, exec and dlopen.
 */
const char *uprobe_engine_hold(struct uprobe_engine *engine, pid_t pid);

/*
 * Deals with a stop that waitpid has reported. Returns the signal if job control made it, else 0.
 * Once the engine is destroyed, NULL stands for it, and the thread is let go.
 */
int uprobe_engine_take_stop(struct uprobe_engine *engine, pid_t tid, int wait_status);

/* How many functions have had probes, each counted once. */
size_t uprobe_engine_function_count(const struct uprobe_engine *engine);

bool uprobe_engine_follows(const struct uprobe_engine *engine, pid_t pid);
bool uprobe_engine_follows_any(const struct uprobe_engine *engine);
