/* Turns a plan into probes in one process. */
#include <errno.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/sorted.h"
#include "user/capture/bpf/loader.h"
#include "user/capture/uprobe/state.h"
#include "user/symbols/dynamic.h"

#define COMPARED_BYTES 4096
#define PROBE_NUMBER_LIMIT (1u << 28)

/* Each share takes two descriptors, so they grow with the probes that a process has so far. */
#define MOST_SHARES 48
#define LEAST_SHARE_PROBES 256

static struct binding *add_binding(struct uprobe_engine *engine, struct followed_process *process)
{
	struct binding *binding = must_calloc(1, sizeof(*binding));

	binding->process = process;
	binding->ended_ns = UINT64_MAX;
	binding->number = engine->bindings.count;
	array_push(&engine->bindings, binding);
	array_push(&process->bindings, binding);
	return binding;
}

static void add_probe(struct probe_set *set, const struct module *module, uint64_t address,
		      union uprobe_cookie cookie)
{
	const GElf_Phdr *segment = image_segment(module_image(module), address);

	if (!segment)
		return;
	array_push(&set->offsets, address - segment->p_vaddr + segment->p_offset);
	array_push(&set->cookies, cookie.word);
}

void unbind(struct uprobe_engine *engine, struct mapped_file *file)
{
	uint64_t now_ns = monotonic_ns();

	array_for_each(share, &file->shares)
		(*share)->ended_ns = now_ns;
	array_free(&file->shares);
	linker_detach(&engine->linker, &file->links);
}

/* Takes over @reason. Part of a plan would give a wrong trace, so all of its probes go. */
static void fail(struct uprobe_engine *engine, struct mapped_file *file, char *reason)
{
	unbind(engine, file);
	if (engine->fill_in)
		fill_in_give_up(engine, file->binding->plan);
	else
		catalog_add_gap(engine->catalog, "%s is not traced: %s", module_path(file->module),
				reason);
	free(engine->failure);
	engine->failure = reason;
}

static void free_sets(struct probe_set *sets, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		array_free(&sets[i].offsets);
		array_free(&sets[i].cookies);
	}
}

/* Empties @sets. Returns whether they are in place. */
static bool attach(struct uprobe_engine *engine, struct followed_process *process,
		   struct mapped_file *file, const char *path, struct probe_set *sets,
		   size_t set_count, size_t *refused)
{
	const uint64_t start_ns = monotonic_ns();
	size_t count = 0;
	int error = 0;

	for (size_t i = 0; i < set_count; i++)
		count += sets[i].offsets.count;
	if (!engine->linker.has_multi &&
	    count > (engine->fill_in ? MOST_SINGLE_LINKS_UNASKED : MOST_SINGLE_LINKS))
		error = -E2BIG;
	for (size_t i = 0; i < set_count && !error; i++)
		error = linker_attach(&engine->linker, path, (pid_t)process->pid, &sets[i],
				      &file->links, refused);
	newcomer_pay(engine, process, start_ns);
	free_sets(sets, set_count);
	if (error == -E2BIG)
		fail(engine, file,
		     must_format("it takes %zu probes, and this kernel, which has no multi-uprobe "
				 "links, is too slow for more than %d; choose functions with -P",
				 count, MOST_SINGLE_LINKS));
	else if (error == -ENOENT && !engine->linker.has_multi)
		fail(engine, file,
		     must_strdup("this kernel has no uprobes (CONFIG_UPROBE_EVENTS)"));
	else if (error == -EACCES && !engine->linker.has_multi)
		fail(engine, file, must_strdup("on this kernel uprobes need CAP_SYS_ADMIN"));
	else if (error && error != -ESRCH)
		fail(engine, file, must_strdup(loader_explain(error)));
	return !error;
}

/* Numbers the steps of @plan, once for all processes. Returns false if there is no room. */
static bool number_steps(struct uprobe_engine *engine, const struct uprobe_plan *plan,
			 uint32_t *first_probe)
{
	array_for_each(known, &engine->plans) {
		*first_probe = known->first_probe;
		if (known->plan == plan)
			return true;
	}
	if (plan->steps.count >= PROBE_NUMBER_LIMIT - engine->probe_count)
		return false;
	*first_probe = engine->probe_count;
	engine->probe_count += plan->steps.count;
	for (size_t at = 0, first = 0; at < plan->steps.count; at++) {
		const struct uprobe_step *step = &plan->steps.items[at];

		if (step->address != plan->steps.items[first].address)
			first = at;
		if (at + 1 == plan->steps.count || step[1].address != step->address)
			values_tell_probe(engine, *first_probe + first, &plan->steps.items[first],
					  at + 1 - first);
		if (step->reading == READS_JUMP &&
		    !engine_tell_jump(engine, *first_probe + first, &step->jump))
			return false;
	}
	array_push(&engine->plans, (struct numbered_plan){ plan, *first_probe });
	return true;
}

/*
 * The kernel runs the file's instruction in place of a probe, and a probe inside another tool's
 * patch would break that. Breakpoints do no harm.
 */
static bool code_is_as_in_file(const struct followed_process *process,
			       const struct mapped_file *file, const struct uprobe_plan *plan)
{
	const struct image *image = module_image(file->module);
	uint8_t found[COMPARED_BYTES];
	uint64_t end = 0;

	if (dynamic_relocates_code(module_dynamic(file->module)))
		return true;
	array_for_each(step, &plan->steps) {
		uint64_t start = step->address - step->lead;
		size_t size;
		const uint8_t *expected =
			step->address < end ? NULL : image_bytes(image, start, &size);

		if (!expected)
			continue;
		size = MIN(size, sizeof(found));
		end = start + size;
		if (!mappings_read((pid_t)process->pid, file->bias + start, found, size))
			return true;
		for (size_t at = 0; at < size; at++)
			if (found[at] != expected[at] &&
			    found[at] !=
				    (uint8_t)ARCH_BREAKPOINT[at % (sizeof(ARCH_BREAKPOINT) - 1)])
				return false;
	}
	return true;
}

/* Gathers the probes that @share still needs: the returns in @sets[0], and all in @sets[1]. */
static void gather_probes(const struct binding *share, const struct module *module,
			  struct probe_set sets[static 2])
{
	const struct uprobe_plan *plan = share->plan;
	const struct uprobe_step *end = plan->steps.items + plan->steps.count;

	array_for_each(index, &share->probes) {
		const struct uprobe_step *first = &plan->steps.items[*index];
		union uprobe_cookie cookie = { .probe = share->first_probe + *index,
					       .in_go = plan->is_go,
					       .binding = share->number };
		bool is_needed = false;

		for (const struct uprobe_step *step = first;
		     step < end && step->address == first->address; step++) {
			is_needed |= uprobe_step_is_needed(step);
			if (step->has_return_probe && uprobe_step_is_needed(step))
				add_probe(&sets[0], module, step->address, cookie);
			cookie.reading |= step->reading;
		}
		if (is_needed)
			add_probe(&sets[1], module, first->address, cookie);
	}
}

static size_t count_probes(const struct binding *share, const struct module *module)
{
	struct probe_set sets[2] = { 0 };
	size_t count;

	gather_probes(share, module, sets);
	count = sets[0].offsets.count + sets[1].offsets.count;
	free_sets(sets, COUNT_OF(sets));
	return count;
}

static bool link_share(struct uprobe_engine *engine, struct mapped_file *file, const char *path,
		       struct binding *share, size_t *refused)
{
	struct probe_set sets[] = { { .at_return = true }, { .at_return = false } };
	size_t first_link = file->links.count;

	gather_probes(share, file->module, sets);
	share->probe_count = sets[0].offsets.count + sets[1].offsets.count;
	if (!attach(engine, share->process, file, path, sets, COUNT_OF(sets), refused))
		return false;
	for (size_t at = first_link; at < file->links.count; at++)
		array_push(&share->links, file->links.items[at]);
	return true;
}

static struct binding *add_share(struct uprobe_engine *engine, const struct binding *model)
{
	struct binding *share = add_binding(engine, model->process);

	share->plan = model->plan;
	share->first_probe = model->first_probe;
	share->ready_ns = UINT64_MAX;
	return share;
}

static int by_payer(const void *a, const void *b, void *context)
{
	const struct uprobe_step *steps = context;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return ORDER(steps[left].payer, steps[right].payer) ?: ORDER(left, right);
}

/* A link can only be replaced whole, so under a budget a function's probes share a small one. */
static void divide_probes(struct uprobe_engine *engine, struct mapped_file *file)
{
	const struct uprobe_plan *plan = file->binding->plan;
	struct uprobe_step *steps = plan->steps.items;
	struct binding *share = file->binding;
	ARRAY(uint32_t) probes = { 0 };
	size_t share_size = SIZE_MAX;

	for (uint32_t at = 0; at < plan->steps.count; at++)
		if (!at || steps[at].address != steps[at - 1].address)
			array_push(&probes, at);
	if (engine->thinning && engine->linker.has_multi && probes.count) {
		qsort_r(probes.items, probes.count, sizeof(*probes.items), by_payer, steps);
		share->process->probe_count += probes.count;
		share_size =
			MAX(howmany(share->process->probe_count, MOST_SHARES), LEAST_SHARE_PROBES);
	}
	array_push(&file->shares, share);
	array_for_each(probe, &probes) {
		if (share->probes.count == share_size) {
			share = add_share(engine, share);
			array_push(&file->shares, share);
		}
		array_push(&share->probes, *probe);
	}
	array_free(&probes);
}

static bool can_add_probes(struct uprobe_engine *engine, const struct followed_process *process,
			   struct mapped_file *file)
{
	if (engine->fill_in || !process->is_settled || thread_find(engine, process->pid))
		return true;
	fail(engine, file,
	     must_strdup("the kernel adds no probes once a process's first thread has ended"));
	return false;
}

void bind_plan(struct uprobe_engine *engine, struct followed_process *process,
	       struct mapped_file *file, const char *path, const struct uprobe_plan *plan)
{
	struct binding *binding = add_binding(engine, process);
	size_t refused = 0;
	uint64_t ready_ns;

	file->binding = binding;
	binding->plan = plan;
	binding->ready_ns = UINT64_MAX;
	if (process->is_older && !code_is_as_in_file(process, file, plan)) {
		fail(engine, file,
		     must_strdup("its code in memory is not that of its file: another weft, or "
				 "another tool, has patched it"));
		return;
	}
	if (!can_add_probes(engine, process, file))
		return;
	if (!number_steps(engine, plan, &binding->first_probe)) {
		fail(engine, file, must_strdup("the recording has too many probes"));
		return;
	}
	divide_probes(engine, file);
	for (size_t at = 0; at < file->shares.count; at++)
		if (!link_share(engine, file, path, file->shares.items[at], &refused))
			return;
	if (refused)
		catalog_add_gap(engine->catalog,
				"the kernel refused %zu of the probes in %s: some of its calls are "
				"missing or end too late",
				refused, module_path(file->module));
	ready_ns = monotonic_ns();
	array_for_each(share, &file->shares)
		(*share)->ready_ns = ready_ns;
	process->has_probes = true;
}

static void retire(struct uprobe_engine *engine, struct mapped_file *file, struct binding *share)
{
	size_t kept = 0;

	array_for_each(link, &file->links) {
		bool is_its = false;

		array_for_each(own, &share->links)
			is_its |= *own == *link;
		if (!is_its)
			file->links.items[kept++] = *link;
	}
	file->links.count = kept;
	linker_detach(&engine->linker, &share->links);
}

void rebind(struct uprobe_engine *engine, struct mapped_file *file, const char *path)
{
	size_t refused = 0; /* as it has said before */

	for (size_t at = 0; at < file->shares.count; at++) {
		struct binding *old = file->shares.items[at], *share;

		if (count_probes(old, file->module) == old->probe_count)
			continue;
		if (!can_add_probes(engine, old->process, file))
			return;
		share = add_share(engine, old);
		array_for_each(probe, &old->probes)
			array_push(&share->probes, *probe);
		if (!link_share(engine, file, path, share, &refused))
			return;
		old->ended_ns = share->ready_ns = monotonic_ns();
		old->has_successor = true;
		array_free(&old->probes);
		retire(engine, file, old);
		file->shares.items[at] = share;
	}
	if (file->shares.count)
		file->binding = file->shares.items[0];
}

void bind_loader(struct uprobe_engine *engine, struct followed_process *process,
		 struct mapped_file *file, const char *path, uint64_t address)
{
	union uprobe_cookie cookie = { .in_loader = true,
				       .binding = add_binding(engine, process)->number };
	struct probe_set set = { 0 };
	size_t refused = 0;

	add_probe(&set, file->module, address, cookie);
	if (attach(engine, process, file, path, &set, 1, &refused) && refused)
		catalog_add_gap(
			engine->catalog,
			"the kernel refused the probe in %s: libraries that are loaded later "
			"are not traced",
			module_path(file->module));
}
