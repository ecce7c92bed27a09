/* The life of a running process that the uprobe engine attaches to. */
#include <unistd.h>

#include "user/base/message.h"
#include "user/capture/life.h"
#include "user/capture/uprobe/engine.h"

static void begin(struct drainer *drainer, const struct target *target)
{
	/* If its group is killed, it removes the probes much sooner than the kernel would. */
	setsid();
	drainer->attached = target->pid;
}

static void engage(struct drainer *drainer, const struct target *target)
{
	const char *obstacle =
		uprobe_engine_attach(drainer->uprobes, target->pid, drainer_nap, drainer);

	if (obstacle)
		drainer_refuse(drainer, target, obstacle);
}

static void announce(const struct drainer *drainer, const struct target *target)
{
	say("attached to %d, %s, with probes on %zu of its functions%s", target->pid, target->path,
	    uprobe_engine_function_count(drainer->uprobes),
	    drainer->options->duration_ns ? "" : "; Ctrl-C ends the recording");
}

/* Attached processes are no children, so only the engine knows when they end. */
static void watch(struct drainer *drainer)
{
	drainer->has_children = uprobe_engine_follows_any(drainer->uprobes);
	if (drainer->attached && !uprobe_engine_follows(drainer->uprobes, drainer->attached)) {
		drainer->attached = 0;
		drainer->note_ns = monotonic_ns() + OUTLIVED_NOTE_NS;
	}
}

const struct life attached_life = {
	.begin = begin, .engage = engage, .announce = announce, .watch = watch
};
