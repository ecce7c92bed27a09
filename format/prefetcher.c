/* Decompresses chunks on other threads, ahead of the cursor that will read them. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "format/reader_state.h"

#define SLOT_COUNT 6
#define WORKER_LIMIT 3 /* more would only wait for the one thread that takes the chunks */
#define FEWEST_CHUNKS 4

struct trace_prefetcher {
	const struct trace_reader *reader;
	struct bytes numbers; /* size_t */
	size_t count;
	pthread_t workers[WORKER_LIMIT];
	int worker_count;

	pthread_mutex_t lock; /* guards all below, but a chunk that is claimed and not ready */
	pthread_cond_t room;
	pthread_cond_t loaded;
	size_t claimed;
	size_t taken;
	bool stopping;
	struct {
		struct chunk chunk;
		bool ready;
	} slots[SLOT_COUNT];
};

static bool can_claim(const struct trace_prefetcher *prefetcher)
{
	return prefetcher->claimed < MIN(prefetcher->count, prefetcher->taken + SLOT_COUNT);
}

/* Gives up the lock meanwhile. */
static void load_next(struct trace_prefetcher *prefetcher, struct unpacker *unpacker)
{
	size_t position = prefetcher->claimed++;

	pthread_mutex_unlock(&prefetcher->lock);
	chunk_load(&prefetcher->slots[position % SLOT_COUNT].chunk, prefetcher->reader,
		   BYTES_ITEMS(&prefetcher->numbers, size_t)[position], unpacker);
	pthread_mutex_lock(&prefetcher->lock);
	prefetcher->slots[position % SLOT_COUNT].ready = true;
	pthread_cond_signal(&prefetcher->loaded);
}

static void *work(void *argument)
{
	struct trace_prefetcher *prefetcher = argument;
	struct unpacker unpacker = { 0 };

	pthread_mutex_lock(&prefetcher->lock);
	while (!prefetcher->stopping) {
		if (can_claim(prefetcher))
			load_next(prefetcher, &unpacker);
		else
			pthread_cond_wait(&prefetcher->room, &prefetcher->lock);
	}
	pthread_mutex_unlock(&prefetcher->lock);
	unpacker_free(&unpacker);
	return NULL;
}

struct trace_prefetcher *trace_prefetcher_create(const struct trace_reader *reader,
						 const size_t *numbers, size_t count)
{
	struct trace_prefetcher *prefetcher;
	cpu_set_t cpus;
	int wanted = WORKER_LIMIT;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		wanted = MIN(wanted, CPU_COUNT(&cpus) - 1);
	if (count < FEWEST_CHUNKS || !wanted)
		return NULL;
	prefetcher = calloc(1, sizeof(*prefetcher));
	if (!prefetcher)
		return NULL;
	prefetcher->reader = reader;
	bytes_put(&prefetcher->numbers, numbers, count * sizeof(*numbers));
	prefetcher->count = BYTES_COUNT(&prefetcher->numbers, size_t);
	pthread_mutex_init(&prefetcher->lock, NULL);
	pthread_cond_init(&prefetcher->room, NULL);
	pthread_cond_init(&prefetcher->loaded, NULL);
	while (prefetcher->worker_count < wanted &&
	       !pthread_create(&prefetcher->workers[prefetcher->worker_count], NULL, work,
			       prefetcher))
		prefetcher->worker_count++;
	return prefetcher;
}

void trace_prefetcher_destroy(struct trace_prefetcher *prefetcher)
{
	if (!prefetcher)
		return;
	pthread_mutex_lock(&prefetcher->lock);
	prefetcher->stopping = true;
	pthread_cond_broadcast(&prefetcher->room);
	pthread_mutex_unlock(&prefetcher->lock);
	for (int i = 0; i < prefetcher->worker_count; i++)
		pthread_join(prefetcher->workers[i], NULL);
	for (size_t i = 0; i < SLOT_COUNT; i++)
		chunk_free(&prefetcher->slots[i].chunk);
	pthread_cond_destroy(&prefetcher->room);
	pthread_cond_destroy(&prefetcher->loaded);
	pthread_mutex_destroy(&prefetcher->lock);
	bytes_free(&prefetcher->numbers);
	free(prefetcher);
}

/* Rather than wait for a worker, the caller loads a later chunk itself. */
static void take_next(struct trace_prefetcher *prefetcher, struct unpacker *unpacker,
		      struct chunk *chunk)
{
	size_t slot = prefetcher->taken % SLOT_COUNT;
	struct chunk spent = *chunk;

	while (!prefetcher->slots[slot].ready) {
		if (can_claim(prefetcher))
			load_next(prefetcher, unpacker);
		else
			pthread_cond_wait(&prefetcher->loaded, &prefetcher->lock);
	}
	*chunk = prefetcher->slots[slot].chunk;
	prefetcher->slots[slot].chunk = spent;
	prefetcher->slots[slot].ready = false;
	prefetcher->taken++;
	if (prefetcher->claimed - prefetcher->taken <= SLOT_COUNT / 2)
		pthread_cond_broadcast(&prefetcher->room);
}

bool prefetcher_take(struct trace_prefetcher *prefetcher, size_t number, struct unpacker *unpacker,
		     struct chunk *chunk)
{
	const size_t *numbers;
	bool found = false;

	if (!prefetcher)
		return false;
	numbers = BYTES_ITEMS(&prefetcher->numbers, size_t);
	pthread_mutex_lock(&prefetcher->lock);
	while (prefetcher->taken < prefetcher->count && numbers[prefetcher->taken] <= number) {
		found = numbers[prefetcher->taken] == number;
		take_next(prefetcher, unpacker, chunk);
	}
	pthread_mutex_unlock(&prefetcher->lock);
	return found && chunk->sound;
}
