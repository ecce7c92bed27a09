/* One thread copies the timeline's runs into a ring of parcels, and the other takes them out. */
#include "user/timeline/scout.h"

#include <pthread.h>

#include "user/base/parallel.h"

#define PARCEL_COUNT 8
#define PARCEL_EVENTS (16u << 10)
#define PARCEL_RUNS 2048
#define FEWEST_EVENTS (PARCEL_COUNT * PARCEL_EVENTS)

struct parcel {
	ARRAY(struct timeline_run) runs; /* their events follow each other in the next */
	ARRAY(struct event) events;
	bool ticks; /* after the runs */
	double fraction_done;
} __attribute__((aligned(CACHE_LINE_BYTES)));

struct scout {
	struct timeline *timeline;
	struct timeline_options options;
	pthread_t thread;
	struct parcel parcels[PARCEL_COUNT];

	pthread_mutex_t lock; /* guards these */
	pthread_cond_t changed;
	size_t sent;
	size_t returned;
	bool stopping;
	bool has_ended;

	/* The taker's own. It writes them for each run, so they share no line with the others. */
	struct parcel *open __attribute__((aligned(CACHE_LINE_BYTES)));
	size_t next_run;
	size_t next_event;
};

static struct parcel *parcel_being_filled(struct scout *scout)
{
	return &scout->parcels[scout->sent % PARCEL_COUNT];
}

/* Waits for the next parcel to be free. Returns false if nothing more is wanted. */
static bool send_parcel(struct scout *scout)
{
	bool goes_on;

	pthread_mutex_lock(&scout->lock);
	scout->sent++;
	pthread_cond_signal(&scout->changed);
	while (scout->sent - scout->returned == PARCEL_COUNT && !scout->stopping)
		pthread_cond_wait(&scout->changed, &scout->lock);
	goes_on = !scout->stopping;
	pthread_mutex_unlock(&scout->lock);
	return goes_on;
}

static bool send_tick(void *context, double fraction_done)
{
	struct parcel *parcel = parcel_being_filled(context);

	parcel->ticks = true;
	parcel->fraction_done = fraction_done;
	return send_parcel(context);
}

static void *read_ahead(void *context)
{
	struct scout *scout = context;
	struct timeline_run run;

	while (timeline_next(scout->timeline, &run)) {
		struct parcel *parcel = parcel_being_filled(scout);

		array_push(&parcel->runs, run);
		array_append(&parcel->events, run.events, run.count);
		if ((parcel->events.count + run.count > PARCEL_EVENTS ||
		     parcel->runs.count == PARCEL_RUNS) &&
		    !send_parcel(scout))
			return NULL;
	}
	pthread_mutex_lock(&scout->lock);
	scout->has_ended = true;
	scout->sent++;
	pthread_cond_signal(&scout->changed);
	pthread_mutex_unlock(&scout->lock);
	return NULL;
}

static void destroy(struct scout *scout)
{
	timeline_close(scout->timeline);
	for (size_t at = 0; at < PARCEL_COUNT; at++) {
		array_free(&scout->parcels[at].runs);
		array_free(&scout->parcels[at].events);
	}
	pthread_cond_destroy(&scout->changed);
	pthread_mutex_destroy(&scout->lock);
	free(scout);
}

struct scout *scout_open(struct session *session, const struct timeline_options *options)
{
	struct timeline_options own = *options;
	struct scout *scout;

	if (session->growing || session_event_count(session) < FEWEST_EVENTS || usable_cpus() < 2)
		return NULL;
	scout = must_calloc_dense(1, sizeof(*scout));
	scout->options = *options;
	own.tick = send_tick;
	own.context = scout;
	scout->timeline = timeline_open(session, &own);
	pthread_mutex_init(&scout->lock, NULL);
	pthread_cond_init(&scout->changed, NULL);
	if (!pthread_create(&scout->thread, NULL, read_ahead, scout))
		return scout;
	destroy(scout);
	return NULL;
}

/* Gives the open parcel back, and waits for the next. Returns false at the end. */
static bool open_next(struct scout *scout)
{
	struct parcel *spent = scout->open;
	const struct timeline_options *options = &scout->options;

	if (spent && spent->ticks && options->tick &&
	    !options->tick(options->context, spent->fraction_done))
		return false;
	if (spent) {
		spent->runs.count = spent->events.count = 0;
		spent->ticks = false;
	}
	pthread_mutex_lock(&scout->lock);
	scout->returned += spent != NULL;
	if (scout->sent - scout->returned <= PARCEL_COUNT / 2)
		pthread_cond_signal(&scout->changed);
	while (scout->sent == scout->returned && !scout->has_ended)
		pthread_cond_wait(&scout->changed, &scout->lock);
	scout->open = scout->sent == scout->returned ?
			      NULL :
			      &scout->parcels[scout->returned % PARCEL_COUNT];
	pthread_mutex_unlock(&scout->lock);
	scout->next_run = scout->next_event = 0;
	return scout->open;
}

bool scout_next(struct scout *scout, struct timeline_run *run)
{
	while (!scout->open || scout->next_run == scout->open->runs.count)
		if (!open_next(scout))
			return false;
	*run = scout->open->runs.items[scout->next_run++];
	if (run->count)
		run->events = scout->open->events.items + scout->next_event;
	scout->next_event += run->count;
	return true;
}

void scout_close(struct scout *scout)
{
	pthread_mutex_lock(&scout->lock);
	scout->stopping = true;
	pthread_cond_signal(&scout->changed);
	pthread_mutex_unlock(&scout->lock);
	pthread_join(scout->thread, NULL);
	destroy(scout);
}
