/* Loads the uprobe engine's programs, and serves as a source of events. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "format/uprobe.h" /* the skeleton needs it */

#include "bpf/uprobe.skel.h"
#include "user/base/clock.h"
#include "user/capture/bpf/loader.h"
#include "user/capture/bpf/ring_reader.h"
#include "user/capture/uprobe/sandbox.h"
#include "user/capture/uprobe/state.h"

/* A thread that does nothing but hit probes fills its share in about 0.1 s. */
#define RING_BYTES_PER_CPU ((size_t)8 << 20)
#define LARGEST_RING_BYTES ((size_t)128 << 20)
#define FILL_IN_RING_BYTES ((size_t)4 << 20)
#define SHARE_FOR_NEWS 16

static void take_record(void *context, const void *bytes, size_t size)
{
	const struct uprobe_record *record = bytes;

	((struct uprobe_engine *)context)->hit_bytes = size;
	if (record->kind <= RECORD_RETURN)
		hits_take(context, bytes);
	else if (record->kind == RECORD_FAULT)
		hits_take_fault(context, bytes);
	else
		tasks_take_news(context, bytes);
}

bool engine_read(struct uprobe_engine *engine)
{
	return engine->reader && ring_reader_poll(engine->reader);
}

static bool poll_engine(struct source *source, struct roster *roster __attribute__((unused)))
{
	struct uprobe_engine *engine = (struct uprobe_engine *)source;
	bool hurry = engine_read(engine);
	typeof(engine->stale_pids) stale;

	if (engine->fill_in)
		fill_in_poll(engine);
	if (engine->thinning)
		thinning_poll(engine->thinning);
	stale = engine->stale_pids;
	engine->stale_pids = (typeof(stale)){ 0 };
	array_for_each(pid, &stale) {
		struct followed_process *process = process_find(engine, *pid);
		const bool is_due = process && newcomer_is_due(engine, process);

		if (is_due)
			modules_refresh(engine, process);
		else if (process)
			array_push(&engine->stale_pids, *pid);
		hurry |= is_due;
	}
	array_free(&stale);
	return hurry;
}

/* A thread that has been dropping its hits up to now has not said so yet. */
static void tell_last_losses(struct uprobe_engine *engine)
{
	struct followed_thread *thread, *next;
	uint32_t count;

	HASH_ITER(hh, engine->threads, thread, next)
		if (!bpf_map__lookup_elem(engine->programs->maps.losses, &thread->tid,
					  sizeof(thread->tid), &count, sizeof(count), 0))
			thread_note_loss(engine, thread, count, monotonic_ns());
}

static void stop_engine(struct source *source)
{
	struct uprobe_engine *engine = (struct uprobe_engine *)source;
	struct followed_process *process, *next;

	if (engine->fill_in)
		fill_in_close(engine->fill_in);
	if (!engine->reader)
		return;
	engine->programs->bss->stopped = true;
	engine_read(engine);
	if (engine->programs->bss->lost_hits) {
		tell_last_losses(engine);
		catalog_add_gap(engine->catalog,
				"%" PRIu64 " events were dropped, as the recorder fell behind; "
				"trace fewer functions with -P",
				(uint64_t)engine->programs->bss->lost_hits);
	}
	if (engine->programs->bss->lost_news)
		catalog_add_gap(engine->catalog,
				"some threads or processes started or ended unnoticed");
	HASH_ITER(hh, engine->processes, process, next)
		process_remove(engine, process);
	newcomers_report(engine);
}

static bool has_dropped(struct source *source)
{
	const struct uprobe_engine *engine = (struct uprobe_engine *)source;

	return engine->reader &&
	       (engine->programs->bss->lost_hits || engine->programs->bss->lost_news);
}

static void destroy_engine(struct source *source)
{
	struct uprobe_engine *engine = (struct uprobe_engine *)source;

	ring_reader_destroy(engine->reader);
	uprobe_bpf__destroy(engine->programs);
	if (engine->programs)
		linker_finish(&engine->linker);
	array_free(&engine->stale_pids);
	array_free(&engine->bindings);
	array_free(&engine->plans);
	free(engine->failure);
	free(engine);
}

struct uprobe_engine *uprobe_engine_create(struct drain *drain,
					   const struct record_options *options)
{
	struct uprobe_engine *engine = must_calloc(1, sizeof(*engine));

	engine->source =
		(struct source){ poll_engine, stop_engine, destroy_engine, has_dropped, NULL };
	engine->options = options;
	engine->catalog = drain->catalog;
	engine->roster = &drain->roster;
	drain_add_source(drain, &engine->source);
	return engine;
}

static void check_return_probes(struct uprobe_engine *engine)
{
	struct module_cache *cache;

	engine->has_return_probes = engine->options->plan.return_probes != RETURN_PROBES_NOWHERE;
	if (engine->fill_in || engine->options->plan.return_probes != RETURN_PROBES_WHERE_SAFE ||
	    uretprobes_pass_seccomp())
		return;
	engine->has_return_probes = false;
	planner_avoid_return_probes(catalog_lock(engine->catalog, &cache));
	catalog_unlock(engine->catalog);
	if (engine->options->verbose)
		say("uretprobes are not used: on this kernel they may crash a sandboxed program");
}

const char *uprobe_engine_load(struct uprobe_engine *engine)
{
	struct uprobe_bpf *programs;
	enum bpf_attach_type type;
	size_t ring_bytes;
	int error;

	if (loader_missing())
		return loader_explain(-EPERM);
	loader_prepare(engine->options->verbose);
	check_return_probes(engine);
	linker_init(&engine->linker);
	programs = engine->programs = uprobe_bpf__open();
	if (!programs)
		return loader_explain(-errno);
	type = linker_attach_type(&engine->linker);
	bpf_program__set_expected_attach_type(programs->progs.on_probe, type);
	bpf_program__set_expected_attach_type(programs->progs.on_return, type);
	ring_set_size(programs->maps.ring,
		      engine->fill_in ? FILL_IN_RING_BYTES :
					MIN(get_nprocs() * RING_BYTES_PER_CPU, LARGEST_RING_BYTES));
	ring_bytes = bpf_map__max_entries(programs->maps.ring);
	programs->rodata->hit_limit_bytes = ring_bytes - ring_bytes / SHARE_FOR_NEWS;
	programs->rodata->captures_values = catalog_recipes(engine->catalog) != NULL;
	programs->rodata->pid_namespace = loader_pid_namespace();
	error = uprobe_bpf__load(programs) ?: uprobe_bpf__attach(programs);
	if (error)
		return loader_explain(error);
	engine->linker.entry_program = bpf_program__fd(programs->progs.on_probe);
	engine->linker.return_program = bpf_program__fd(programs->progs.on_return);
	engine->reader = ring_reader_create(programs->maps.ring, take_record, engine);
	if (engine->reader && engine->options->verbose)
		say("uprobes get %s", type ? "multi links" : "a link each");
	return engine->reader ? NULL : loader_explain(-errno);
}

void engine_tell_following(struct uprobe_engine *engine, const struct followed_process *process)
{
	uint32_t following = process->is_held ? FOLLOWED_AND_HELD : FOLLOWED;

	bpf_map__update_elem(engine->programs->maps.followed, &process->pid, sizeof(process->pid),
			     &following, sizeof(following), BPF_ANY);
}

bool engine_tell_jump(struct uprobe_engine *engine, uint32_t probe, const struct uprobe_jump *jump)
{
	return !bpf_map__update_elem(engine->programs->maps.jumps, &probe, sizeof(probe), jump,
				     sizeof(*jump), BPF_ANY);
}

bool engine_tell_row(struct uprobe_engine *engine, uint32_t number, const struct uprobe_row *row)
{
	int error = bpf_map__update_elem(engine->programs->maps.rows, &number, sizeof(number), row,
					 sizeof(*row), BPF_NOEXIST);

	return !error || error == -EEXIST;
}

void engine_tell_captures(struct uprobe_engine *engine, uint32_t probe,
			  const struct uprobe_captures *captures)
{
	bpf_map__update_elem(engine->programs->maps.captures, &probe, sizeof(probe), captures,
			     sizeof(*captures), BPF_ANY);
}

size_t uprobe_engine_function_count(const struct uprobe_engine *engine)
{
	size_t count = 0;

	array_for_each(known, &engine->plans)
		count += known->plan->function_count;
	return count;
}

bool uprobe_engine_follows(const struct uprobe_engine *engine, pid_t pid)
{
	return process_find(engine, (uint32_t)pid);
}

bool uprobe_engine_follows_any(const struct uprobe_engine *engine)
{
	return engine->processes;
}
