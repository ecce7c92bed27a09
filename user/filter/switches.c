/* Keeps the times at which tracing was switched. */
#include "user/filter/switches.h"

#include "user/filter/trigger.h"

void switches_flip(struct switches *switches, uint32_t flags, uint64_t time_ns)
{
	if (flags & TRIGGER_FINISH && time_ns < switches->finish_ns)
		switches->finish_ns = time_ns;
	if (!(flags & (TRIGGER_ON | TRIGGER_OFF)))
		return;
	if (switches->mode == SWITCHES_LIVE)
		switches->on = flags & TRIGGER_ON;
	else if (switches->mode == SWITCHES_REHEARSING)
		array_push(&switches->flips,
			   (struct flip){ time_ns, switches->flips.count, flags & TRIGGER_ON });
}

static int earliest_first(const void *left, const void *right)
{
	const struct flip *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

void switches_settle(struct switches *switches)
{
	if (switches->flips.count)
		qsort(switches->flips.items, switches->flips.count, sizeof(struct flip),
		      earliest_first);
	switches->mode = SWITCHES_KNOWN;
}
