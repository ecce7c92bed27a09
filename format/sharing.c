/* Lets several threads read one trace, each a stretch of its time. */
#include <stdlib.h>
#include <sys/param.h>

#include "format/reader_state.h"

/* A stretch decodes one chunk of each task twice, so it should have several of its own. */
#define CHUNKS_PER_TASK 2
#define FEWEST_EVENTS (UINT64_C(2) * CHUNK_EVENT_LIMIT)

/* About how many of the events up to @end_ns lie after @start_ns. */
static uint64_t events_between(const struct trace_reader *reader, uint64_t start_ns,
			       uint64_t end_ns, uint64_t *repeated)
{
	double events = 0;

	*repeated = 0;
	for (size_t at = 0; at < BYTES_COUNT(&reader->records, struct index_entry); at++) {
		const struct record_summary *chunk = &reader_chunk(reader, at)->summary;
		uint64_t from = MAX(start_ns, chunk->first_ns), to = MIN(end_ns, chunk->last_ns);

		if (from > to)
			continue;
		events += chunk->event_count * ((double)(to - from) + 1) /
			  ((double)(chunk->last_ns - chunk->first_ns) + 1);
		*repeated += to < chunk->last_ns ? chunk->event_count : 0;
	}
	return (uint64_t)events;
}

size_t trace_reader_divide(const struct trace_reader *reader, uint64_t start_ns, uint64_t end_ns,
			   size_t wanted, uint64_t *ends_ns)
{
	uint64_t repeated, total = events_between(reader, start_ns, end_ns, &repeated);
	uint64_t low = start_ns, last_ns = 0;
	size_t count = 0;

	for (uint32_t task = 0; task < reader->catalog.task_count; task++)
		last_ns = MAX(last_ns, MIN(end_ns, reader->catalog.extents[task].last_ns));
	wanted = MIN(wanted, total / FEWEST_EVENTS);
	for (size_t share = 1; share < wanted && low < last_ns; share++) {
		uint64_t high = last_ns - 1;

		while (low < high) {
			uint64_t middle = low + (high - low) / 2;

			if (events_between(reader, start_ns, middle, &repeated) <
			    total / wanted * share)
				low = middle + 1;
			else
				high = middle;
		}
		events_between(reader, start_ns, low, &repeated);
		if (repeated * CHUNKS_PER_TASK <= total / wanted)
			ends_ns[count++] = low++;
	}
	ends_ns[count++] = end_ns;
	return count;
}

struct trace_reader *trace_reader_share(const struct trace_reader *reader)
{
	struct trace_reader *view = malloc(sizeof(*view));

	if (!view)
		return NULL;
	*view = *reader;
	view->unpacker = (struct unpacker){ 0 };
	view->damage = (struct trace_damage){ 0 };
	return view;
}

bool trace_reader_unshare(struct trace_reader *view)
{
	bool damaged = view->damage.missing_events || view->damage.catalog_damaged;

	unpacker_free(&view->unpacker);
	free(view);
	return damaged;
}
