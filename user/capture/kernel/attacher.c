/* Tries kprobe_multi, fentry and kprobes in turn. */
#include "user/capture/kernel/attacher.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "bpf/kernel_functions.skel.h"
#include "user/base/message.h"
#include "user/capture/kernel/candidates.h"
#include "user/capture/kernel/tracefs.h"

/* Where each function takes tens of milliseconds to hook and to let go. */
#define ONE_BY_ONE_USUAL 52
#define ONE_BY_ONE_LIMIT 500

/* Any function that every kernel has, to try a means on. */
#define TRIAL_FUNCTION "vfs_read"
#define MEANS_VARIABLE "WEFT_KERNEL_HOOKS"

#define MOST_REGISTER_ARGUMENTS 6

struct attacher {
	struct kernel_functions_bpf *skeleton;
	struct bpf_program *enter, *leave;
	struct btf *types; /* once fentry needs them */
	ARRAY(struct bpf_link *) links;
	ARRAY(int) link_fds;
	char *summary;
};

/* Hooks one side of @count functions, whose cookies count up from @cookie: all of them or none. */
typedef int hook_fn(struct attacher *attacher, struct bpf_program *program, const char **names,
		    size_t count, uint32_t cookie);

static int keep_link(struct attacher *attacher, struct bpf_link *link)
{
	if (!link)
		return -errno;
	array_push(&attacher->links, link);
	return 0;
}

static int hook_multi(struct attacher *attacher, struct bpf_program *program, const char **names,
		      size_t count, uint32_t cookie)
{
	__u64 *cookies = must_calloc(count, sizeof(*cookies));
	LIBBPF_OPTS(bpf_kprobe_multi_opts, how, .syms = names, .cookies = cookies, .cnt = count,
		    .retprobe = program == attacher->leave);
	int error;

	for (size_t at = 0; at < count; at++)
		cookies[at] = cookie + at;
	error = keep_link(attacher, bpf_program__attach_kprobe_multi_opts(program, NULL, &how));
	free(cookies);
	return error;
}

static int hook_kprobe(struct attacher *attacher, struct bpf_program *program, const char **names,
		       size_t count, uint32_t cookie)
{
	LIBBPF_OPTS(bpf_kprobe_opts, how, .bpf_cookie = cookie,
		    .retprobe = program == attacher->leave);

	(void)count;
	return keep_link(attacher, bpf_program__attach_kprobe_opts(program, *names, &how));
}

/* A trampoline calls the function anew, and would lose arguments that are not plain registers. */
static bool suits_trampoline(const struct btf *types, int id)
{
	const struct btf_type *prototype = btf__type_by_id(types, btf__type_by_id(types, id)->type);

	for (int at = 0; at < btf_vlen(prototype); at++) {
		uint32_t type = btf_params(prototype)[at].type;

		if (!type ||
		    btf_is_composite(btf__type_by_id(types, btf__resolve_type(types, type))))
			return false;
	}
	return btf_vlen(prototype) <= MOST_REGISTER_ARGUMENTS;
}

/* Such a program is verified for its one function, so each gets a copy. */
static int hook_fentry(struct attacher *attacher, struct bpf_program *program, const char **names,
		       size_t count, uint32_t cookie)
{
	enum bpf_attach_type type = bpf_program__expected_attach_type(program);
	LIBBPF_OPTS(bpf_prog_load_opts, loading, .expected_attach_type = type);
	LIBBPF_OPTS(bpf_link_create_opts, linking, .tracing.cookie = cookie);
	int id, copy, link;

	(void)count;
	attacher->types = attacher->types ?: btf__load_vmlinux_btf();
	id = attacher->types ? btf__find_by_name_kind(attacher->types, *names, BTF_KIND_FUNC) : 0;
	if (id <= 0 || !suits_trampoline(attacher->types, id))
		return -EOPNOTSUPP;
	loading.attach_btf_id = (uint32_t)id;
	copy = bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(program), "Dual MIT/GPL",
			     bpf_program__insns(program), bpf_program__insn_cnt(program), &loading);
	if (copy < 0)
		return copy;
	link = bpf_link_create(copy, 0, type, &linking);
	close(copy);
	if (link >= 0)
		array_push(&attacher->link_fds, link);
	return MIN(link, 0);
}

static const struct means {
	const char *name;
	const char *enter, *leave; /* its programs */
	hook_fn *hook;
	bool one_by_one;
} all_means[] = {
	{ "kprobe_multi", "multi_enter", "multi_leave", hook_multi, false },
	{ "fentry", "fentry_enter", "fentry_leave", hook_fentry, true },
	{ "kprobes", "kprobe_enter", "kprobe_leave", hook_kprobe, true },
};

static void unhook_down_to(struct attacher *attacher, size_t links, size_t link_fds)
{
	while (attacher->links.count > links)
		bpf_link__destroy(attacher->links.items[--attacher->links.count]);
	while (attacher->link_fds.count > link_fds)
		close(attacher->link_fds.items[--attacher->link_fds.count]);
}

static int hook_both(struct attacher *attacher, const struct means *means, const char **names,
		     size_t count, uint32_t cookie)
{
	size_t links = attacher->links.count, link_fds = attacher->link_fds.count;
	int error = means->hook(attacher, attacher->leave, names, count, cookie) ?:
			    means->hook(attacher, attacher->enter, names, count, cookie);

	if (error)
		unhook_down_to(attacher, links, link_fds);
	return error;
}

/* Where some fail, halves are tried. Those that fail alone become NULL. */
static void hook_all(struct attacher *attacher, const struct means *means, const char **names,
		     size_t count)
{
	for (size_t done = 0, step = means->one_by_one ? 1 : count; done < count;) {
		step = MIN(step, count - done);
		if (!hook_both(attacher, means, names + done, step, (uint32_t)done)) {
			done += step;
		} else if (step > 1) {
			step /= 2;
		} else {
			names[done++] = NULL;
			step = means->one_by_one ? 1 : count;
		}
	}
}

static int load(struct attacher *attacher, const struct means *means, struct bpf_object *visits,
		uint32_t depth)
{
	struct kernel_functions_bpf *skeleton = kernel_functions_bpf__open();
	struct bpf_program *program;

	if (!skeleton)
		return -errno;
	attacher->skeleton = skeleton;
	attacher->enter = bpf_object__find_program_by_name(skeleton->obj, means->enter);
	attacher->leave = bpf_object__find_program_by_name(skeleton->obj, means->leave);
	skeleton->rodata->max_depth = depth;
	bpf_object__for_each_program(program, skeleton->obj)
	{
		bool wanted = program == attacher->enter || program == attacher->leave;

		bpf_program__set_autoload(program, wanted);
		if (wanted && means->hook == hook_fentry)
			bpf_program__set_attach_target(program, 0, TRIAL_FUNCTION);
	}
	return bpf_map__reuse_fd(skeleton->maps.ring, bpf_object__find_map_fd_by_name(visits, "ring")) ?:
	       bpf_map__reuse_fd(skeleton->maps.threads, bpf_object__find_map_fd_by_name(visits, "threads")) ?:
	       kernel_functions_bpf__load(skeleton);
}

static const struct means *find_means(struct attacher *attacher, struct bpf_object *visits,
				      const struct record_options *options)
{
	const char *only = getenv(MEANS_VARIABLE), *trial = TRIAL_FUNCTION;

	for (const struct means *means = all_means; means < all_means + COUNT_OF(all_means);
	     means++) {
		int error;

		if (only && strcmp(only, means->name) != 0)
			continue;
		error = load(attacher, means, visits, options->kernel.depth) ?:
				means->hook(attacher, attacher->enter, &trial, 1, 0);
		unhook_down_to(attacher, 0, 0);
		if (!error)
			return means;
		if (options->verbose)
			say("%s cannot be used: %s", means->name, strerror(-error));
		kernel_functions_bpf__destroy(attacher->skeleton);
		attacher->skeleton = NULL;
	}
	say("cannot trace the kernel's functions: it needs %s; -k works without",
	    only ? "one that " MEANS_VARIABLE " names, of kprobe_multi, fentry and kprobes" :
		   "a kernel that allows kprobe_multi, fentry or kprobes");
	return NULL;
}

static void hook_candidates(struct attacher *attacher, const struct means *means,
			    const struct candidates *candidates, kernel_function_array *functions)
{
	size_t count = candidates->chosen.count, hooked = 0, missed = candidates->asked_for;
	const char **names = must_calloc(count, sizeof(*names));
	char *summary;

	if (means->one_by_one)
		count = MIN(count, MIN(candidates->asked_for + ONE_BY_ONE_USUAL, ONE_BY_ONE_LIMIT));
	for (size_t at = 0; at < count; at++) {
		names[at] = candidates->chosen.items[at].name;
		array_push(functions, (struct kernel_function){ must_strdup(names[at]), 0 });
	}
	hook_all(attacher, means, names, count);
	for (size_t at = 0; at < count; at++) {
		hooked += names[at] != NULL;
		missed -= names[at] && at < candidates->asked_for;
	}
	summary = must_format("%zu of %zu, by %s", hooked, candidates->offered, means->name);
	attacher->summary = summary;
	if (missed)
		say("kernel functions: %s; %zu that were named could not be hooked%s", summary,
		    missed, count < candidates->asked_for ? ", or are too many for that" : "");
	else
		say("kernel functions: %s; -P FUNC@kernel chooses others", summary);
	free(names);
}

struct attacher *attacher_create(const struct record_options *options, struct bpf_object *visits,
				 kernel_function_array *functions)
{
	char *list = tracefs_read("available_filter_functions");
	struct attacher *attacher = must_calloc(1, sizeof(*attacher));
	const struct means *means = list ? find_means(attacher, visits, options) : NULL;
	struct candidates candidates;

	if (!list)
		say("cannot trace the kernel's functions: it needs %s",
		    tracefs_missing() ?: "a kernel with CONFIG_FUNCTION_TRACER; -k works without");
	if (!means) {
		free(list);
		free(attacher);
		return NULL;
	}
	candidates_choose(&candidates, list, options);
	array_for_each(rule, &options->kernel.rules)
		pattern_report_unmatched(rule->pattern);
	hook_candidates(attacher, means, &candidates, functions);
	candidates_free(&candidates);
	return attacher;
}

const char *attacher_summary(const struct attacher *attacher)
{
	return attacher->summary;
}

uint64_t attacher_destroy(struct attacher *attacher)
{
	uint64_t dropped;

	if (!attacher)
		return 0;
	dropped = attacher->skeleton->bss->dropped;
	unhook_down_to(attacher, 0, 0);
	array_free(&attacher->links);
	array_free(&attacher->link_fds);
	kernel_functions_bpf__destroy(attacher->skeleton);
	btf__free(attacher->types);
	free(attacher->summary);
	free(attacher);
	return dropped;
}
