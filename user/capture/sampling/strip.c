/* Writes the difference between each sample of a thread and the one before. */
#include "user/capture/sampling/strip.h"

#include <sys/param.h>

static void write_event(struct sample_strip *strip, uint32_t kind, uint32_t function)
{
	const struct event event = { strip->end_ns, kind, function };

	task_append(strip->task, &(struct batch){ &event, .count = 1 });
}

static void leave_to(struct sample_strip *strip, size_t depth)
{
	for (; strip->open.count > depth; strip->open.count--)
		write_event(strip, EVENT_EXIT, 0);
}

/* A sample stands for the period before it. It moves by up to half of one to join the last. */
static bool follows_pause(const struct sample_strip *strip, uint64_t time_ns, uint64_t period_ns)
{
	return time_ns > strip->end_ns + period_ns + period_ns / 2;
}

void strip_add(struct sample_strip *strip, const function_list *functions, uint64_t time_ns,
	       uint64_t period_ns)
{
	size_t depth = 0, count = functions->count;

	if (follows_pause(strip, time_ns, period_ns)) {
		leave_to(strip, 0);
		strip->end_ns = time_ns - period_ns;
	}
	while (depth < MIN(count, strip->open.count) &&
	       strip->open.items[depth] == functions->items[count - 1 - depth])
		depth++;
	leave_to(strip, depth);
	for (; depth < count; depth++) {
		array_push(&strip->open, functions->items[count - 1 - depth]);
		write_event(strip, EVENT_ENTRY, strip->open.items[depth]);
	}
	strip->end_ns += period_ns;
}

void strip_flush(struct sample_strip *strip, uint64_t now_ns, uint64_t period_ns)
{
	if (follows_pause(strip, now_ns, period_ns))
		leave_to(strip, 0);
	task_flush(strip->task, strip->end_ns);
}

void strip_restate(struct sample_strip *strip)
{
	leave_to(strip, 0);
	task_restate(strip->task, strip->end_ns);
}

void strip_close(struct sample_strip *strip)
{
	leave_to(strip, 0);
	array_free(&strip->open);
	task_close(strip->task, strip->end_ns);
}
