/*
 * Uprobes for the few functions that libweft.so cannot patch. Their calls join the patched ones' in
 * one tree. Nothing is loaded until a module has such a function.
 */
#pragma once

#include <sys/types.h>

struct drain;
struct record_options;
struct uprobe_plan;

/* It is never freed, since the server's threads outlive the drain. */
struct fill_in *fill_in_create(struct drain *drain, const struct record_options *options);

/* For a thread of the server. Returns when @pid has the probes, or the trace says why not. */
void fill_in_request(struct fill_in *fill_in, pid_t pid, const struct uprobe_plan *plan);
