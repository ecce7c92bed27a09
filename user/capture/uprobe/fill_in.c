/* Takes the server's requests for probes over to the draining thread. */
#include "user/capture/uprobe/fill_in.h"

#include <string.h>

#include "user/capture/procfs.h"
#include "user/capture/uprobe/state.h"

/* Each costs 500 times a patched call, so together they may add about half a second. */
#define MOST_HITS 50000

struct request_for_probes {
	pid_t pid;
	const struct uprobe_plan *plan;
};

struct fill_in {
	pthread_mutex_t lock;
	pthread_cond_t served;
	ARRAY(struct request_for_probes) requests;
	size_t rounds; /* in which requests were served */
	bool is_closed;

	/* For the draining thread alone. */
	bool has_failed; /* or has had its share of hits */
};

struct fill_in *fill_in_create(struct drain *drain, const struct record_options *options)
{
	struct fill_in *fill_in = must_calloc(1, sizeof(*fill_in));

	pthread_mutex_init(&fill_in->lock, NULL);
	pthread_cond_init(&fill_in->served, NULL);
	uprobe_engine_create(drain, options)->fill_in = fill_in;
	return fill_in;
}

void fill_in_request(struct fill_in *fill_in, pid_t pid, const struct uprobe_plan *plan)
{
	size_t round;

	pthread_mutex_lock(&fill_in->lock);
	array_push(&fill_in->requests, (struct request_for_probes){ pid, plan });
	round = fill_in->rounds;
	while (fill_in->rounds == round && !fill_in->is_closed)
		pthread_cond_wait(&fill_in->served, &fill_in->lock);
	pthread_mutex_unlock(&fill_in->lock);
}

void fill_in_give_up(struct uprobe_engine *engine, const struct uprobe_plan *plan)
{
	struct module_cache *cache;

	planner_skip_unpatched(catalog_lock(engine->catalog, &cache), plan);
	catalog_unlock(engine->catalog);
}

/* Its lanes go by ids that are not ours, so nothing can be merged into them. */
static bool is_in_inner_namespace(pid_t pid)
{
	char *ids = procfs_line("NSpid:", "/proc/%d/status", pid);
	bool is_inner = ids && strchr(ids, '\t');

	free(ids);
	return is_inner;
}

static void serve(struct uprobe_engine *engine, const struct request_for_probes *request)
{
	struct followed_process *process;
	bool is_known = false;

	if (!engine->programs && uprobe_engine_load(engine))
		engine->fill_in->has_failed = true;
	if (engine->fill_in->has_failed || is_in_inner_namespace(request->pid)) {
		fill_in_give_up(engine, request->plan);
		return;
	}
	process = process_find(engine, request->pid);
	if (!process) {
		process = process_add(engine, request->pid, procfs_id(request->pid, "PPid:"));
		engine_tell_following(engine, process);
	}
	array_for_each(plan, &process->fill_ins)
		is_known |= *plan == request->plan;
	if (!is_known)
		array_push(&process->fill_ins, request->plan);
	process->stale_tid = request->pid;
	modules_refresh(engine, process);
}

static void stop_probing(struct uprobe_engine *engine)
{
	struct followed_process *process, *next;

	engine->fill_in->has_failed = true;
	catalog_add_gap(engine->catalog,
			"functions that cannot be patched had uprobes only for their first calls, "
			"as more would slow the program down; --engine=uprobe traces all");
	array_for_each(known, &engine->plans)
		fill_in_give_up(engine, known->plan);
	HASH_ITER(hh, engine->processes, process, next)
		process_remove(engine, process);
}

void fill_in_poll(struct uprobe_engine *engine)
{
	struct fill_in *fill_in = engine->fill_in;

	if (engine->hit_count > MOST_HITS && !fill_in->has_failed)
		stop_probing(engine);
	pthread_mutex_lock(&fill_in->lock);
	if (fill_in->requests.count && !fill_in->is_closed) {
		engine_read(engine); /* the exec that led to a request */
		array_for_each(request, &fill_in->requests)
			serve(engine, request);
		fill_in->requests.count = 0;
		fill_in->rounds++;
		pthread_cond_broadcast(&fill_in->served);
	}
	pthread_mutex_unlock(&fill_in->lock);
}

void fill_in_close(struct fill_in *fill_in)
{
	pthread_mutex_lock(&fill_in->lock);
	fill_in->is_closed = true;
	pthread_cond_broadcast(&fill_in->served);
	pthread_mutex_unlock(&fill_in->lock);
}
