/* Puts the values of a batch among its events, for whatever has to look at both. */
#include "format/batch.h"

#define WOVEN_EVENTS 512

void batch_weave(const struct batch *batch, uint64_t time_ns, event_sink_fn *sink, void *context)
{
	struct event woven[WOVEN_EVENTS + VALUE_EVENT_LIMIT];
	const struct value_set *set = batch->sets, *const end = set + batch->set_count;
	const uint32_t *words = batch->words;
	size_t done = 0, count = 0;

	while (set < end) {
		if (done < set->after) {
			time_ns = batch->events[done].time_ns;
			woven[count++] = batch->events[done++];
		} else {
			count += values_spell(woven + count, time_ns, set->shape, words,
					      set->word_count);
			words += set++->word_count;
		}
		if (count >= WOVEN_EVENTS || set == end) {
			sink(context, woven, count);
			count = 0;
		}
	}
	if (done < batch->count)
		sink(context, batch->events + done, batch->count - done);
}
