/* Hooks the kernel's functions for -K, by the best means that the kernel turns out to have. */
#pragma once

#include "user/capture/kernel/visit_posts.h"

struct attacher;
struct bpf_object;

/*
 * @visits is the loaded bpf/kernel.bpf.c. Fills @functions, by cookie. Says what is wrong and
 * returns NULL on failure.
 */
struct attacher *attacher_create(const struct record_options *options, struct bpf_object *visits,
				 kernel_function_array *functions);

/* How many it has hooked, and how. */
const char *attacher_summary(const struct attacher *attacher);

/* Takes NULL too. Returns how many records its programs had to drop. */
uint64_t attacher_destroy(struct attacher *attacher);
