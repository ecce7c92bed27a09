/* Stands in for all that takes libbpf. Each way in refuses, so nothing behind one is reached. */
#include <errno.h>
#include <sys/wait.h>

#include "user/base/message.h"
#include "user/capture/bpf/library.h"
#include "user/capture/bpf/loader.h"
#include "user/capture/kernel/visit_source.h"
#include "user/capture/sampling/copier.h"
#include "user/capture/uprobe/engine.h"
#include "user/capture/uprobe/fill_in.h"
#include "user/capture/uprobe/links.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define UNREACHED        \
	{                \
		abort(); \
	}

void library_show_warnings(bool verbose)
{
}

struct visit_source *visit_source_create(struct happenings *happenings,
					 const struct record_options *options)
{
	say("cannot trace %s: %s", options->kernel.depth ? "the kernel" : "wakers",
	    loader_explain(-ENOSYS));
	return NULL;
}

const char *copier_create(struct copier **copier, uint64_t stack_limit_bytes, ring_handler *handler,
			  void *context)
{
	return loader_explain(-ENOSYS);
}

void copier_destroy(struct copier *copier)
{
}

struct uprobe_engine *uprobe_engine_create(struct drain *drain,
					   const struct record_options *options)
{
	return NULL;
}

const char *uprobe_engine_load(struct uprobe_engine *engine)
{
	return loader_explain(-ENOSYS);
}

/* Nothing is ever held, so each stop is job control's. */
int uprobe_engine_take_stop(struct uprobe_engine *engine, pid_t tid, int wait_status)
{
	return WSTOPSIG(wait_status);
}

/* clang-format off */
bool library_can_load(void) UNREACHED
bool visit_source_follow(struct visit_source *source, struct drain *drain, pid_t pid,
			 bool preloaded) UNREACHED
bool copier_serve(struct copier *copier, int event) UNREACHED
bool copier_poll(struct copier *copier) UNREACHED
void linker_init(struct linker *linker) UNREACHED
struct fill_in *fill_in_create(struct drain *drain, const struct record_options *options) UNREACHED
void fill_in_request(struct fill_in *fill_in, pid_t pid, const struct uprobe_plan *plan) UNREACHED
struct budget *uprobe_engine_keep_budget(struct uprobe_engine *engine, struct drain *drain,
			       double share) UNREACHED
const char *uprobe_engine_attach(struct uprobe_engine *engine, pid_t pid, nap_fn *nap, void *context) UNREACHED
const char *uprobe_engine_hold(struct uprobe_engine *engine, pid_t pid) UNREACHED
size_t uprobe_engine_function_count(const struct uprobe_engine *engine) UNREACHED
bool uprobe_engine_follows(const struct uprobe_engine *engine, pid_t pid) UNREACHED
bool uprobe_engine_follows_any(const struct uprobe_engine *engine) UNREACHED
	/* NOLINTEND(misc-unused-parameters) */
